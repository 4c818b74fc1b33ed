#include "explain/evidence/stderr_tee.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kKeptBytes = 64 << 10;

std::pair<Descriptor, Descriptor> open_terminal() {
  Descriptor ours(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!ours.valid() || unlockpt(ours.get()) != 0) return {Descriptor(), Descriptor()};
  Descriptor theirs(open(ptsname(ours.get()), O_WRONLY | O_NOCTTY | O_CLOEXEC));
  termios raw{};
  cfmakeraw(&raw);
  tcsetattr(theirs.get(), TCSANOW, &raw);
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) ioctl(theirs.get(), TIOCSWINSZ, &size);
  return {std::move(ours), std::move(theirs)};
}

std::pair<Descriptor, Descriptor> open_pipe() {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ends = {-1, -1};
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

StderrTee::StderrTee() {
  std::tie(reading_, writing_) = isatty(STDERR_FILENO) != 0 ? open_terminal() : open_pipe();
  if (!writing_.valid()) return;
  // With no reader, a process's next line would kill it. So a shell waits to take over when we finish, or
  // die.
  auto [waiting, ours] = open_pipe();
  handover_pipe_ = std::move(ours);
  try {
    Process({{"/bin/sh", "-c", "(read -r _ <&4; exec cat <&3 >&2 2>&-) >&- &"},
             {},
             {{3, reading_.get()}, {4, waiting.get()}}})
        .wait(5);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): there is no shell
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) pass_on(20);
  });
}

bool StderrTee::pass_on(int milliseconds) {
  pollfd waiting{reading_.get(), POLLIN, 0};
  if (poll(&waiting, 1, milliseconds) <= 0) return false;
  std::array<char, 16 << 10> buffer{};
  const ssize_t count = read(reading_.get(), buffer.data(), buffer.size());
  if (count <= 0) return false;
  write_all(STDERR_FILENO, {buffer.data(), static_cast<size_t>(count)});
  tail_.append(buffer.data(), count);
  if (tail_.size() > 2 * kKeptBytes) tail_.erase(0, tail_.size() - kKeptBytes);
  return true;
}

std::string StderrTee::finish() {
  if (!writing_.valid()) return {};
  thread_ = std::jthread();
  writing_ = Descriptor();
  for (const Stopwatch watch; pass_on(20) && watch.seconds() < 1;) {
  }
  handover_pipe_ = Descriptor();
  return std::move(tail_);
}

}  // namespace dnnrepro
