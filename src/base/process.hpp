#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace dnnrepro {

using Variables = std::map<std::string, std::string>;

// Empty if unset.
std::string environment_variable(const char* name);

struct Launch {
  Strings command;                   // no shell reads it; the first word is searched on PATH
  Variables variables{};             // set on top of this process's own
  std::map<int, int> descriptors{};  // the child's number -> ours
  bool own_group = false;            // keeps Ctrl-C from the child, and lets kill() reach its children
};

// A child process, killed and reaped when this goes out of scope.
class Process {
 public:
  explicit Process(const Launch& launch);  // throws InputError if it cannot start
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  pid_t id() const { return id_; }
  // The status as a shell gives it (128 + N after signal N), or nothing if it still runs after that long.
  std::optional<int> wait(double seconds);
  int signal() const { return signal_; }  // that ended it, or 0
  void kill();
  // Lets it run on after this is gone.
  void release() { status_ = 0; }

 private:
  pid_t id_ = 0;
  bool own_group_;
  int signal_ = 0;
  std::optional<int> status_;
};

// An unnamed file that collects a child's output.
class OutputFile {
 public:
  OutputFile();
  int descriptor() const { return file_.get(); }
  std::string tail(size_t max_bytes) const;

 private:
  Descriptor file_;
};

struct Finished {
  std::optional<int> status;  // nothing if it ran out of time
  std::string out;
  std::string err;
};

Finished run_process(const Strings& command, const Variables& variables = {}, double seconds = 60);

// "signal 11 (Segmentation fault)" or "exit status 1".
std::string describe_exit(int status);

}  // namespace dnnrepro
