#pragma once

#include "run/arena.hpp"
#include "run/gpu/locate.hpp"
#include "run/protocol.hpp"

namespace dnnrepro {

// The parent's end of one worker. A crash or a hang comes back as a reply whose result says so.
class WorkerProcess {
 public:
  WorkerProcess(const RunOptions& options, const std::optional<CudnnCopy>& cudnn);

  // Waits until it has a context and a cuDNN handle, or cannot get them.
  Reply await_start();
  // The time that `make_way` takes is not the case's.
  Reply ask(const Request& request, const Arena& arena, const std::function<void(Stage)>& make_way);
  int served() const { return served_; }

 private:
  Reply await(double seconds, const Arena* arena);

  double timeout_seconds_;
  OutputFile output_;
  std::optional<Channel> channel_;
  std::optional<Process> process_;
  int served_ = 0;
};

}  // namespace dnnrepro
