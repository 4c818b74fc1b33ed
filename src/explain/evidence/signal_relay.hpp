#pragma once

#include <array>
#include <atomic>
#include <csignal>

namespace dnnrepro {

// Passes Ctrl-C and the like on to the watched program, while dnnrepro stays to report on it.
class SignalRelay {
 public:
  SignalRelay() {
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    action.sa_sigaction = [](int signal, siginfo_t* info, void*) {
      // A terminal has already sent it to the program too.
      pending_ = info->si_code == SI_KERNEL ? -signal : signal;
    };
    for (size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &before_[i]);
      if (before_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
    }
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  }

  // True if there was a request. It goes on to the program, if that is still there.
  static bool take_request(pid_t program = 0) {
    const int signal = pending_.exchange(0);
    if (signal > 0 && program != 0) kill(program, signal);
    return signal != 0;
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  static inline std::atomic<int> pending_{0};
  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace dnnrepro
