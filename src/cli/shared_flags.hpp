#pragma once

#include <cstdio>

#include "base/json.hpp"
#include "cli/command.hpp"
#include "cli/outputs.hpp"
#include "model/case/case.hpp"
#include "run/runner.hpp"
#include "search/wheels/wheels.hpp"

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
  Strings cudnns;  // folders, or releases until they are fetched
  std::string gpu = "0";
  double timeout = RunOptions().timeout_seconds;
  int jobs = 0;
  WheelSource wheel_source;

  // With `if_several`, --cudnn may be given more than once, and that text says to what end.
  void declare(Flags& flags, const std::string& if_several = "");
  bool all_gpus() const { return lower(gpu) == "all"; }
  // For the first cuDNN, after fetching any release. Rejects `--gpu all` unless it is allowed; then the
  // options are those for the first GPU.
  RunOptions options(bool allow_all_gpus = false);
  // With this machine's driver and GPU, unless the source names its package, and with the default cache.
  const WheelSource& completed_wheel_source(int gpu_index);

 private:
  bool takes_several_ = false;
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
