#pragma once

#include <string>
#include <thread>

#include "base/descriptor.hpp"

namespace dnnrepro {

// Passes a program's error output on to ours, and keeps its end. If ours is a terminal, so is the program's.
class StderrTee {
 public:
  StderrTee();

  int programs_end() const { return writing_.valid() ? writing_.get() : STDERR_FILENO; }
  // Takes what is left. A process that outlives the program can go on writing.
  std::string finish();

 private:
  bool pass_on(int milliseconds);

  Descriptor reading_;
  Descriptor writing_;
  std::string tail_;
  Descriptor handover_pipe_;
  std::jthread thread_;
};

}  // namespace dnnrepro
