#pragma once

#include "cli/shared_flags.hpp"
#include "results/report/console.hpp"

namespace dnnrepro {

inline constexpr double kMemoryForWorkersOfARun =
    0.1;  // a case that needs more than the rest is skipped anyway

// The summary, and the doctor's findings if the machine is at fault.
void print_ending(Console& console, std::FILE* stream, const Record& record);

// What `run` and `bench` share: the flags, running on each GPU, and writing every view.
struct Suite {
  CaseFlags cases;
  MachineFlags machine;
  JsonFlag json;
  std::string junit;
  std::string html;
  bool strict = false;
  bool verbose = false;
  int expected_gpus = 0;

  void declare(Flags& flags);
  bool compares_cudnns() const { return machine.cudnns.size() > 1; }
  // On one cuDNN.
  Record run(const std::string& command, const RunOptions& options) const;
  // On each cuDNN, and compares every later one with the first. Returns the exit status.
  int run_and_compare(const std::string& command, RunOptions options) const;

 private:
  std::FILE* text_stream() const { return contains(Strings{json.path, junit, html}, "-") ? stderr : stdout; }
  Record measure(const std::string& command, RunOptions options, bool lists_cases) const;
};

}  // namespace dnnrepro
