#include "explain/evidence/signal_relay.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "base/files.hpp"
#include "base/pattern.hpp"
#include "base/process.hpp"

namespace dnnrepro {
namespace {

constexpr std::array kRequestsToEnd{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
// Schedulers use these to ask for a checkpoint.
constexpr std::array kOtherSignals{SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGWINCH};
// A scheduler signals a job's processes one after another.
constexpr auto kTimeToReachAll = std::chrono::milliseconds(50);

std::array<std::atomic<int>, NSIG> signals_received;

// A signal does not say whether it went to us alone, or to the whole process group or job, and so to the
// program too. This process sits beside the program with every signal blocked, so its pending ones tell.
class Bystander {
 public:
  Bystander() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    const Descriptor reading(ends[0]);
    writing_ = Descriptor(ends[1]);
    try {
      // It ends when we do, since its input then closes.
      process_.emplace(Launch{{"/bin/cat"}, {}, {{0, ends[0]}, {1, ends[0]}, {2, ends[0]}}});
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): every signal is then passed on
    }
  }

  bool got(int signal) const {
    const std::string status =
        process_ ? try_read_file(fmt::format("/proc/{}/status", process_->id())).value_or("") : "";
    return (std::stoull("0" + first_group(status, R"(ShdPnd:\s*([0-9a-f]{1,16}))"), nullptr, 16) >>
                (signal - 1) &
            1) != 0;
  }

 private:
  Descriptor writing_;
  std::optional<Process> process_;
};

}  // namespace

SignalRelay::SignalRelay() {
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int signal) { ++signals_received[signal]; };
  const auto catch_unless_ignored = [&](int signal) {
    signals_received[signal] = 0;
    sigaction(signal, nullptr, &before_[signal]);
    if (before_[signal].sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  };
  std::ranges::for_each(kRequestsToEnd, catch_unless_ignored);
  std::ranges::for_each(kOtherSignals, catch_unless_ignored);
  thread_ = std::jthread([this](const std::stop_token& stop) { relay(stop); });
  is_ready_.wait(false);
}

// The other signals stay caught: one that comes after the program's end must not cost the answer.
SignalRelay::~SignalRelay() {
  for (const int signal : kRequestsToEnd) sigaction(signal, &before_[signal], nullptr);
}

int SignalRelay::requests() const {
  int count = 0;
  for (const int signal : kRequestsToEnd) count += signals_received[signal];
  return count;
}

int SignalRelay::ctrl_cs() const { return signals_received[SIGINT]; }

void SignalRelay::relay(const std::stop_token& stop) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);  // which a bystander inherits
  auto bystander = std::make_unique<Bystander>();
  std::map<int, int> handled;
  for (const auto& [signal, action] : before_) handled[signal] = 0;
  is_ready_ = true;
  is_ready_.notify_one();
  const auto is_new = [](const auto& entry) { return signals_received[entry.first] > entry.second; };
  for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (program_ == 0 || std::ranges::none_of(handled, is_new)) continue;
    std::this_thread::sleep_for(kTimeToReachAll);
    const auto witness = std::exchange(bystander, std::make_unique<Bystander>());
    for (auto& [signal, count] : handled) {
      const int received = signals_received[signal];
      const pid_t program = program_;
      if (std::exchange(count, received) == received || program == 0) continue;
      if (!witness->got(signal) || getpgid(program) != getpgrp()) kill(program, signal);
    }
  }
}

}  // namespace dnnrepro
