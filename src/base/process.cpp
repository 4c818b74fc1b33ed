#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace dnnrepro {
namespace {

std::vector<char*> pointers_to(Strings& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings environment_with(const Variables& variables) {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Process::Process(const Launch& launch) : own_group_(launch.own_group) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Descriptor> copies;  // high numbers, so that no mapping overwrites another's source
  for (const auto& [theirs, ours] : launch.descriptors) {
    copies.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, launch.descriptors.rbegin()->first + 1));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), theirs);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | (own_group_ ? POSIX_SPAWN_SETPGROUP : 0));
  Strings command = launch.command;
  Strings environment = environment_with(launch.variables);
  const int error = posix_spawnp(&id_, command.at(0).c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) reject("cannot start {}: {}", command[0], std::strerror(error));
}

std::optional<int> Process::wait(double seconds) {
  for (const Stopwatch waited; !status_;) {
    int raw = 0;
    const pid_t ended = waitpid(id_, &raw, WNOHANG);
    if (ended != 0) {
      signal_ = WIFSIGNALED(raw) ? WTERMSIG(raw) : 0;
      status_ = signal_ != 0 ? 128 + signal_ : WEXITSTATUS(raw);
    } else if (waited.seconds() >= seconds) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return status_;
}

void Process::kill() {
  if (status_) return;
  ::kill(own_group_ ? -id_ : id_, SIGKILL);
  wait(10);  // bounded: a process stuck in a broken driver cannot die
}

OutputFile::OutputFile() : file_(memfd_create("dnnrepro-output", MFD_CLOEXEC)) {
  if (!file_.valid()) reject("cannot create a memory file: {}", std::strerror(errno));
}

std::string OutputFile::tail(size_t max_bytes) const {
  struct stat status {};
  fstat(file_.get(), &status);
  std::string text(std::min<size_t>(status.st_size, max_bytes), '\0');
  const ssize_t count = pread(file_.get(), text.data(), text.size(), status.st_size - std::ssize(text));
  text.resize(std::max<ssize_t>(count, 0));
  return text;
}

Finished run_process(const Strings& command, const Variables& variables, double seconds) {
  constexpr size_t kMaxOutput = size_t{256} << 20;
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const OutputFile out;
  const OutputFile err;
  Process process({command, variables, {{0, nothing.get()}, {1, out.descriptor()}, {2, err.descriptor()}}});
  const std::optional<int> status = process.wait(seconds);
  return {status, out.tail(kMaxOutput), err.tail(kMaxOutput)};
}

std::string describe_exit(int status) {
  if (status > 128 && status < 128 + NSIG)
    return fmt::format("signal {} ({})", status - 128, strsignal(status - 128));
  return fmt::format("exit status {}", status);
}

}  // namespace dnnrepro
