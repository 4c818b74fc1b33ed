#pragma once

#include "cli/shared_flags.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {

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
  Record run(const std::string& command, RunOptions options) const;
};

}  // namespace dnnrepro
