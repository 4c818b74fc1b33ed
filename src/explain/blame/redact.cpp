#include "explain/blame/redact.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <climits>

#include "base/host.hpp"
#include "base/process.hpp"

namespace dnnrepro {
namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Replaces each `from` that is a whole word, and for which `wanted` holds of the characters on its two sides.
template <class Wanted>
std::string replace_word(const std::string& text, const std::string& from, const std::string& to,
                         Wanted wanted) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += from.size()) {
    const char before = at > 0 ? text[at - 1] : ' ';
    const char after = text[at + from.size()];
    if (is_word_character(before) || is_word_character(after) || !wanted(before, after)) continue;
    result += text.substr(done, at - done) + to;
    done = at + from.size();
  }
  return result + text.substr(done);
}

// Replaces `prefix` and what follows it, where that is at least `least` characters for which `belongs` holds.
template <class Belongs>
std::string replace_after(const std::string& text, const std::string& prefix, size_t least, const char* to,
                          Belongs belongs) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
    const size_t start = at + prefix.size();
    const size_t end = std::find_if_not(text.begin() + start, text.end(), belongs) - text.begin();
    if (end - start >= least) {
      result += text.substr(done, at - done) + to;
      done = end;
    }
    at = end;
  }
  return result + text.substr(done);
}

std::string without_home(const std::string& text, const std::string& home) {
  return replace_word(text, home, "~", [](char, char after) { return !has_text("._-", {&after, 1}); });
}

// What ends a path in a list of paths, a command line, YAML, JSON or Markdown.
constexpr std::string_view kPathEnds = " \t\r\n\"'`\\:;,|<>()[]{}";
// A shorter name, such as "max" or "batch", is too often part of another word.
constexpr size_t kLeastDistinctName = 6;
constexpr size_t kLongestSpacedComponent = 64;

// Whether the slash at `at` opens a path on this machine, as opposed to a URL, an ID or a division.
bool opens_path(std::string_view text, size_t at) {
  const std::string_view before = text.substr(0, at);
  if (at + 1 == text.size() || text[at + 1] == '/' || has_text(kPathEnds, text.substr(at + 1, 1)))
    return false;
  for (const char* lead : {"file://", "-I", "-L", "\\n", "\\t", "~", ".", "}", "$HOME"}) {
    if (before.ends_with(lead)) return true;
  }
  return before.empty() || has_text(" \t\r\n\"'`:;,|<>([{=@", before.substr(at - 1));
}

// A folder's name may hold spaces, as in /mnt/c/Users/Some Name/lib, if the path goes on after it.
size_t component_end(std::string_view text, size_t start) {
  const std::string_view rest = text.substr(start, NAME_MAX);
  const auto end_among = [&](std::string_view ends) {
    return std::ranges::find_if(rest, [&](char c) { return c == '/' || contains(ends, c); }) - rest.begin();
  };
  const size_t spaced = end_among(kPathEnds.substr(1));
  const bool goes_on = spaced > 0 && spaced < std::min(rest.size(), kLongestSpacedComponent) &&
                       rest[spaced] == '/' && !has_text(" ~.=", rest.substr(spaced - 1, 1)) &&
                       !has_text(rest.substr(0, spaced), " -");
  return start + (goes_on ? spaced : end_among(kPathEnds));
}

// "home", "Users", "home2"
bool holds_home_folders(std::string_view folder) {
  const std::string name = lower(folder.substr(0, folder.find_last_not_of("0123456789") + 1));
  return contains(Strings{"home", "homes", "user", "users"}, name);
}

// In any case, and with digits beside it, as in "JDoe01".
std::string replace_name(std::string text, const std::string& name, const std::string& mask) {
  const auto is_letter = [&](size_t at) {
    return at < text.size() && std::isalpha(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t at = 0; (at = lower(text).find(lower(name), at)) != std::string::npos;) {
    const bool stands_out =
        name.size() >= kLeastDistinctName || (!is_letter(at - 1) && !is_letter(at + name.size()));
    if (stands_out) text.replace(at, name.size(), mask);
    at += stands_out ? mask.size() : 1;
  }
  return text;
}

}  // namespace

Redactor Redactor::for_this_machine() {
  const passwd* account = getpwuid(getuid());
  std::string home = environment_variable("HOME");
  if (home.empty() && account != nullptr) home = account->pw_dir;
  return {home,
          {account != nullptr ? account->pw_name : "", environment_variable("USER"),
           environment_variable("LOGNAME"), environment_variable("SUDO_USER")},
          describe_host().host};
}

Redactor::Redactor(std::string home, const Strings& users, const std::string& host) : home_(std::move(home)) {
  while (home_.ends_with('/')) home_.pop_back();
  for (const std::string& name : {host, host.substr(0, host.find('.'))}) names_.emplace_back(name, "HOST");
  for (const std::string& name : users) names_.emplace_back(name, "USER");
  std::erase_if(names_, [](const auto& name) { return name.first.empty(); });
}

std::string Redactor::masked_component(std::string component, std::string_view parent) const {
  if (holds_home_folders(parent) && !component.empty()) return "USER";
  for (const auto& [name, mask] : names_) component = replace_name(std::move(component), name, mask);
  return component;
}

std::string Redactor::masked_paths(const std::string& text) const {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    if (text[at] != '/' || !opens_path(text, at)) {
      result += text[at++];
      continue;
    }
    for (std::string parent; at < text.size() && text[at] == '/';) {
      const size_t end = component_end(text, at + 1);
      const std::string component = text.substr(at + 1, end - at - 1);
      result += "/" + masked_component(component, parent);
      if (!component.empty()) parent = component;
      at = end;
    }
  }
  return result;
}

std::string Redactor::paths(const std::string& text) const {
  std::string result =
      masked_paths(home_.empty() ? text : without_home(without_home(text, real_path(home_)), home_));
  const auto in_uuid = [](char c) { return std::isxdigit(static_cast<unsigned char>(c)) != 0 || c == '-'; };
  for (const char* prefix : {"GPU-", "MIG-"}) result = replace_after(result, prefix, 8, "GPU-UUID", in_uuid);
  for (const auto& [name, mask] : names_)
    result = replace_word(result, name, mask,
                          [](char before, char after) { return before == '@' || after == '@'; });
  return result;
}

std::string Redactor::words(const std::string& text) const {
  std::string result = paths(text);
  for (const auto& [name, mask] : names_)
    result = replace_word(result, name, mask, [](char, char) { return true; });
  return result;
}

Environment Redactor::environment(Environment environment) const {
  environment.host.clear();
  environment.cudnn_folder = words(environment.cudnn_folder);
  for (Strings* list : {&environment.libraries, &environment.other_cudnns}) {
    for (std::string& entry : *list) entry = words(entry);
  }
  for (auto& [name, value] : environment.variables) value = words(value);
  return environment;
}

void Redactor::mask_result(Result& result) const {
  for (std::string* text : {&result.id, &result.title, &result.case_json, &result.inline_case, &result.rerun,
                            &result.reason, &result.engine})
    *text = paths(*text);
  if (result.failure) result.failure->message = paths(result.failure->message);
  for (std::string& note : result.notes) note = paths(note);
  for (Result& variant : result.variants) mask_result(variant);
}

Record Redactor::record(Record record) const {
  record.environment = environment(std::move(record.environment));
  for (Result& result : record.results) mask_result(result);
  return record;
}

}  // namespace dnnrepro
