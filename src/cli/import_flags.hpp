#pragma once

#include <nlohmann/json.hpp>

#include "cli/shared_flags.hpp"
#include "import/imported.hpp"
#include "model/case/yaml.hpp"

namespace dnnrepro {

// Where `import` and `capture` put their cases: --out and --json.
struct ImportFlags {
  std::string out;
  JsonFlag json;

  void declare(Flags& flags) {
    flags.push_back(output_folder("write one file for each case, not YAML on standard output", out));
    json.declare(flags);
  }

  bool takes_standard_output() const { return out.empty() || json.path == "-"; }

  void prepare() const {
    if (!out.empty()) make_folder(out);
  }

  void write(const Imported& log, const Json& record) const {
    fmt::print(stderr, "{}", import_summary(log));
    if (!out.empty()) {
      write_files(log);
    } else if (json.path != "-") {
      const std::string yaml = cases_yaml(log);
      write_file("-", yaml);
      if (yaml.size() > kMaxCaseFileBytes)
        fmt::print(stderr, "That is too much for one case file; --out DIR writes one for each case.\n");
    }
    json.write(record);
  }

 private:
  void write_files(const Imported& log) const {
    if (log.cases.empty()) return;
    try {
      write_case_files(log, out);
    } catch (const InputError&) {
      write_file("-", cases_yaml(log));  // they may have taken hours to get
      throw;
    }
    // A bare word would be read as an ID first.
    const std::string folder = out.starts_with('/') || out.starts_with('.') ? out : "./" + out;
    fmt::print(stderr, "To replay them: dnnrepro run {}\n", printable(shell_quote(folder)));
  }
};

}  // namespace dnnrepro
