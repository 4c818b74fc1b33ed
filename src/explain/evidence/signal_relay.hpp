#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <map>
#include <thread>

namespace dnnrepro {

// Sees to it that each signal sent to dnnrepro reaches the watched program once, while dnnrepro stays to
// report.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  void pass_to(pid_t program) { program_ = program; }  // 0 for none
  // How many signals have asked for an end, and how many of those were Ctrl-C.
  int requests() const;
  int ctrl_cs() const;

 private:
  void relay(const std::stop_token& stop);

  std::map<int, struct sigaction> before_;
  std::atomic<pid_t> program_{0};
  std::atomic<bool> is_ready_{false};
  std::jthread thread_;
};

}  // namespace dnnrepro
