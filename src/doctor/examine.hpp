#pragma once

#include <map>

#include "doctor/rules/finding.hpp"
#include "doctor/rules/machine.hpp"
#include "run/gpu/locate.hpp"
#include "run/runner.hpp"

namespace dnnrepro {

// What `doctor` found on one machine. Pasted text fills only `machine` and `findings`.
struct Examination {
  Machine machine{};
  std::vector<Finding> findings{};

  Environment environment{};
  std::vector<CudnnCopy> cudnns{};  // the one that was called comes first
  std::vector<Result> calls{};      // one tiny case for each op, on each GPU that was called
  std::string python{};
  std::map<int, Machine> other_gpus{};  // as `machine`, for those called after the first

  bool found_problem() const { return std::ranges::any_of(findings, &Finding::is_error); }
};

// Looks at this machine and calls each op once, on the options' GPU or on every GPU. With `python`, an
// interpreter, it also looks at the cuDNN that the frameworks there would get, and calls that one unless the
// options name another. Throws InputError.
Examination examine_machine(const RunOptions& options, const std::string& python = {},
                            bool every_gpu = false);

Examination examine_text(std::string_view pasted);

// If a command starts a Python: the first framework there that uses cuDNN, which it is taken to import.
std::optional<Framework> framework_run_by(const Strings& command);

// What is wrong with the machine on which these results were made, the gravest first. It reads the library
// files that the environment names, and starts no worker. If a result blames the environment, there is at
// least one error; a healthy machine gives none, whatever cuDNN made of the cases.
std::vector<Finding> diagnose_run(const Environment& environment, const std::vector<Result>& results);

// The errors and warnings for this machine as a program met it, the gravest first. `mapped` holds the
// libcudnn* files that the program had open, and may be empty; the calls go to the libcudnn among them unless
// the options name another. If `command` starts a Python, its framework's own cuDNN is compared with them.
std::vector<Finding> diagnose_program(const RunOptions& options, const Strings& command = {},
                                      const Strings& mapped = {});

}  // namespace dnnrepro
