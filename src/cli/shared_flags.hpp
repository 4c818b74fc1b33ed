#pragma once

#include <cstdio>

#include "base/json.hpp"
#include "cli/command.hpp"
#include "cli/outputs.hpp"
#include "model/case/case.hpp"
#include "run/runner.hpp"

namespace dnnrepro {

// CASE..., --tag and --seed.
struct CaseFlags {
  Strings names;
  Strings tags;
  std::optional<int64_t> seed;
  bool with_large = false;

  void declare(Flags& flags, bool required);
  // With no name and no tag: the built-in cases that are not tagged `large`.
  std::vector<Case> select() const;
  Case select_one() const;
  // Throws if writing case.yaml or a tensor's .npy into this folder would replace a file that the cases came
  // from.
  void require_apart(const std::vector<Case>& cases, const fs::path& folder) const;
  // The same, and for any file of the user's, in each folder that a report of these cases would fill.
  void require_room_for_reports(const std::vector<Case>& cases, const fs::path& folder) const;
};

// --cudnn, --gpu, --timeout and --jobs.
struct MachineFlags {
  std::string cudnn;
  std::string gpu = "0";
  double timeout = RunOptions().timeout_seconds;
  int jobs = 0;

  void declare(Flags& flags);
  bool all_gpus() const { return lower(gpu) == "all"; }
  // Rejects `--gpu all` unless it is allowed; then the options are those for the first GPU.
  RunOptions options(bool allow_all_gpus = false) const;
};

// --json.
struct JsonFlag {
  std::string path;

  // A command that reads records must not replace one: `--json nodes/*.json` takes the first for its value.
  void declare(Flags& flags, bool reads_records = false);
  void write(const Json& value, FileKind kind = FileKind::answer) const;  // does nothing without the flag
  // Where text for people goes: standard error when the JSON takes standard output.
  std::FILE* text_stream() const { return path == "-" ? stderr : stdout; }
};

// The cases compiled into the program, `large` ones too.
const std::vector<Case>& builtin_cases();

}  // namespace dnnrepro
