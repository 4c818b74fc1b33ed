#include "doctor/pasted/pasted.hpp"

#include <cctype>
#include <functional>
#include <unordered_map>
#include <utility>

#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/pattern.hpp"
#include "base/prefixes.hpp"
#include "doctor/rules/rules.hpp"
#include "model/case/scalars.hpp"

namespace dnnrepro {
namespace {

// What forums, editors and terminals put in place of plain characters.
constexpr std::pair<std::string_view, std::string_view> kMarkupReplacements[] = {
    {{"\0", 1}, ""}, {"\ufeff", ""},  {"\u200b", ""},  {"\u00a0", " "}, {"\u2011", "-"}, {"\u2013", "-"},
    {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "'"}, {"\u201d", "'"}, {"\uff1a", ":"}, {"&nbsp;", " "},
    {"&gt;", ">"},   {"&lt;", "<"},   {"&quot;", "'"}, {"&#39;", "'"},  {"&#95;", "_"},  {"<br>", "\n"},
    {"\r", "\n"},    {"\\_", "_"},    {"\\-", "-"},    {"\\+", "+"},    {"\\.", "."},    {"\\|", "|"},
    {"\\(", "("},    {"\\)", ")"},    {"\\[", "["},    {"\\]", "]"},    {"\\#", "#"},    {"\\=", "="},
    {"\\>", ">"},    {"\\*", ""},     {"*", ""},       {"`", ""}};

// A run of one letter, as in encoded data, says nothing, and every pattern with that initial would try each
// place.
std::string with_short_runs(std::string_view text) {
  constexpr size_t kLongestRun = 64;
  std::string kept;
  size_t run = 0;
  for (const char letter : text) {
    run = !kept.empty() && kept.back() == letter ? run + 1 : 1;
    if (run <= kLongestRun || std::isalpha(static_cast<unsigned char>(letter)) == 0) kept += letter;
  }
  return kept;
}

// Splits the text into lines, without markup, prefixes, empty lines or repeated spaces.
Strings plain_lines(std::string_view pasted) {
  std::string text = with_short_runs(TextDecoder().decode(pasted));
  for (const auto& [disguise, plain] : kMarkupReplacements) {
    if (has_text(text, disguise)) text = replace_all(std::move(text), disguise, plain);
  }
  Strings lines;
  for (const std::string& raw : split(text, '\n')) {
    const BareLine bare = without_prefix(raw);
    // A logger's head stays, since it tells the framework.
    const std::string line = join(split(printable(bare.logger + " " + bare.text), ' '), " ");
    const size_t start = line.find_first_not_of("> ");
    if (start != std::string::npos) lines.push_back(line.substr(start));
  }
  return lines;
}

// A log repeats itself with other numbers. Of lines that differ only in digits, the first and last few are
// kept.
Strings without_repeats(Strings lines) {
  constexpr int64_t kKeptAtEachEnd = 32;  // nvidia-smi has such a line for each GPU
  std::unordered_map<std::string, Ints> alike;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string letters = lines[i];
    std::erase_if(letters, [](char letter) { return letter >= '0' && letter <= '9'; });
    alike[letters].push_back(static_cast<int64_t>(i));
  }
  for (const auto& [letters, places] : alike) {
    for (int64_t i = kKeptAtEachEnd; i < std::ssize(places) - kKeptAtEachEnd; ++i) lines[places[i]].clear();
  }
  std::erase(lines, "");
  return lines;
}

// A report of a failure often names a second machine, a cure or a guess: "it is fine on a GTX 1080 Ti".
void blank_working_setups(std::string& text) {
  const std::string another_setup = phrase("another_setup");
  const std::string denial = phrase("denial");
  std::vector<Match> breaks = find_matches(text, phrase("clause_ends"));
  breaks.push_back({.at = text.size()});
  size_t start = 0;
  for (const Match& next : breaks) {
    const size_t at = std::exchange(start, next.at + next.size);
    if (next.at - at < 4) continue;
    const std::string clause = text.substr(at, next.at - at);
    if (first_match(clause, another_setup) && !first_match(clause, denial))
      blank_out(text, at, clause.size());
  }
}

// nvidia-smi's "1234MiB / 16384MiB". Of several GPUs the emptiest counts, since any may be the one in use.
// XLA's own figure comes first: it was taken at the failure.
void read_memory(const std::string& text, Machine& machine) {
  if (const auto match =
          first_match(text, R"(memory usage: (\d{1,13}) bytes free, (\d{1,13}) bytes total)")) {
    machine.memory = GpuMemory{std::stoll(match->groups[0]), std::stoll(match->groups[1])};
    return;
  }
  for (const Match& match : find_matches(text, R"(\b(\d{1,7}) ?mib ?/ ?(\d{1,7}) ?mib)")) {
    const int64_t total = std::stoll(match.groups[1]) << 20;
    const int64_t free = total - (std::stoll(match.groups[0]) << 20);
    if (total > 0 && free >= 0 && (!machine.memory || free > machine.memory->free_bytes))
      machine.memory = GpuMemory{free, total};
  }
}

std::string platform_in(const std::string& text) {
  for (const KnowledgeRow& row : knowledge_rows("phrases", "platforms", "name signs")) {
    if (first_match(text, row.text("signs"))) return row.text("name");
  }
  return {};
}

// Each reader makes many passes over the text, and fills fields of its own.
void side_by_side(const std::vector<std::function<void()>>& readers) {
  parallel_for(std::ssize(readers), 1, [&](int64_t reader, int64_t /*last*/) { readers[reader](); });
}

}  // namespace

std::string phrase(std::string_view section) {
  return join(read_list(knowledge_section("phrases", section), read_text), "|");
}

std::string binary_format_of(std::string_view bytes) {
  if (const BinaryFormat* format = binary_format_at(bytes)) return std::string(format->name);
  // Logs hold bells, backspaces and escapes, and UTF-16 holds NULs. One random byte in ten is another control
  // code.
  const auto odd = std::ranges::count_if(bytes, [](char byte) {
    return byte > 0 && byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\x1b';
  });
  const bool no_text =
      bytes.find_first_not_of('\0') == std::string_view::npos || odd * 25 > std::ssize(bytes);
  return no_text && !bytes.empty() && !bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")
             ? "binary"
             : "";
}

Machine machine_of_text(std::string_view pasted) {
  Machine machine{.pasted = true, .messages = without_repeats(plain_lines(pasted))};
  const std::string original = join(machine.messages, "\n");
  std::string text = lower(original);
  take_matches(text, phrase("no_facts"));
  take_matches(text, phrase("suggested_command"));
  // The facts are read from the harmless messages too, and the symptoms are not.
  machine.text = text;
  const bool any_harmless = blank_harmless_messages(machine.text);
  std::optional<size_t> complaint;
  std::string failing_setups = text;
  side_by_side({[&] { read_failures(machine.text, machine); },
                [&] { complaint = find_complaint(machine.text, any_harmless); },
                [&] { blank_working_setups(failing_setups); }});
  if (complaint) {
    const size_t start = original.rfind('\n', *complaint) + 1;
    machine.complaint = original.substr(start, original.find('\n', *complaint) - start);
  }
  if (machine.has_trouble() || any_harmless) {
    text = std::move(failing_setups);
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '#') machine.text[i] = '#';
    }
  }
  machine.platform = platform_in(text);
  const bool has_trouble = machine.has_trouble();
  side_by_side({[&] {
                  if (has_trouble) read_failed_op(machine.text, machine);
                  if (has_trouble) read_sizes(machine.text, machine);
                  if (has_trouble) read_needs(machine.text, original, machine);
                },
                [&] { read_gpus(text, machine); },
                [&] {
                  read_framework(text, machine);
                  read_versions(text, machine);
                },
                [&] { read_memory(text, machine); }});
  return machine;
}

}  // namespace dnnrepro
