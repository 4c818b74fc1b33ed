#include "cli/outputs.hpp"

#include <algorithm>
#include <map>
#include <variant>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace dnnrepro {
namespace {

// An argument that may name a file to be read.
struct InputArgument {
  fs::path path;
  std::string role;  // "the log"
};

Strings values_of(const Flag& flag) {
  if (Strings* const* list = std::get_if<Strings*>(&flag.target)) return **list;
  std::string* const* text = std::get_if<std::string*>(&flag.target);
  return text == nullptr || (*text)->empty() ? Strings() : Strings{**text};
}

bool is_standard_output(const fs::path& path) { return path == "-" || path == "/dev/stdout"; }

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
}

class OutputCheck {
 public:
  OutputCheck(const Flags& flags, const Strings& program) {
    for (const Flag& flag : flags) {
      const bool positional = !flag.name.starts_with('-');
      if (flag.writes != Destination::none || (!positional && flag.value != "FILE")) continue;
      for (const std::string& value : values_of(flag))
        inputs_.push_back({value, positional ? "the " + lower(flag.name) : "the file of " + flag.name});
    }
    for (const std::string& word : program) inputs_.push_back({word, "the program's argument"});
  }

  void check(const Flag& flag, const fs::path& path) {
    claim(path, flag.name);
    if (flag.writes == Destination::file) {
      check_file(path, flag.replaces);
      return;
    }
    check_folder(path);
    if (flag.writes != Destination::report_folder || !is_folder(path)) return;
    for (const auto& [name, kind] : report_files()) {
      claim(path / name, flag.name);
      check_file(path / name, {kind});
    }
  }

 private:
  void claim(const fs::path& path, const std::string& flag) {
    if (path == "/dev/null") return;
    std::error_code error;
    fs::path place = is_standard_output(path) ? "-" : fs::weakly_canonical(fs::absolute(path), error);
    if (error) place = path;
    if (const auto [claimed, is_first] = claims_.emplace(place, flag); !is_first) {
      reject("two outputs cannot both go to {}, and {} names it too",
             is_standard_output(path) ? "standard output" : printable(path.string()), claimed->second);
    }
  }

  void check_file(const fs::path& path, const FileKinds& replaces) const {
    if (is_standard_output(path) || path == "/dev/stderr") return;
    // A CASE may be an ID that an earlier output was named after, as in `run ctc --json ctc`.
    const bool holds_json = contains(replaces, FileKind::answer) && is_replaceable(path, replaces);
    for (const InputArgument& input : inputs_) {
      if (is_same_file(path, input.path) && !(holds_json && input.role == "the case")) {
        reject("{} is {} itself, and would be overwritten; name another place", printable(path.string()),
               input.role);
      }
    }
    require_writable(path);
    require_replaceable(path, replaces);
  }

  // The folder is made only when there is something to put in it.
  static void check_folder(const fs::path& path) {
    fs::path nearest = fs::absolute(path);
    std::error_code ignored;
    while (fs::symlink_status(nearest, ignored).type() == fs::file_type::not_found)
      nearest = nearest.parent_path();
    if (!is_folder(nearest)) reject("{} is not a folder", printable(nearest.string()));
    try {
      require_writable(nearest / ".dnnrepro-check");
    } catch (const InputError&) {
      reject("{} cannot be written, since {} takes no new file; name another folder",
             printable(path.string()), printable(nearest.string()));
    }
  }

  std::vector<InputArgument> inputs_;
  std::map<fs::path, std::string> claims_;  // and the flag that made each
};

}  // namespace

Flag output_file(std::string name, std::string help, std::string& path, FileKinds replaces) {
  return {std::move(name), "FILE", std::move(help), &path, false, Destination::file, std::move(replaces)};
}

Flag output_folder(std::string help, std::string& path, bool required) {
  return {"--out", "DIR", std::move(help), &path, required, Destination::folder};
}

Flag report_folder(std::string help, std::string& path, bool required) {
  return {"--out", "DIR", std::move(help), &path, required, Destination::report_folder};
}

void check_outputs(const Flags& flags, const Strings& program) {
  OutputCheck outputs(flags, program);
  for (const Flag& flag : flags) {
    if (flag.writes == Destination::none) continue;
    try {
      for (const std::string& path : values_of(flag)) outputs.check(flag, path);
    } catch (const InputError& error) {
      reject("{}: {}", flag.name, error.what());
    }
  }
}

bool writes_files(const Flags& flags) {
  return std::ranges::any_of(flags, [](const Flag& flag) {
    const Strings paths = values_of(flag);
    return flag.writes != Destination::none && !paths.empty() && !is_standard_output(paths[0]);
  });
}

void write_outputs(const std::vector<OutputToWrite>& outputs) {
  Strings errors;
  for (const auto& [path, kind, content] : outputs) {
    try {
      if (!path.empty()) write_file(path, with_marker(kind, content()));
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) throw InputError(join(errors, "\n"));
}

}  // namespace dnnrepro
