#include "base/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace dnnrepro {
namespace {

std::atomic<bool> stop_requested{false};

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // respects nohup
}

bool interrupted() { return stop_requested; }

}  // namespace dnnrepro
