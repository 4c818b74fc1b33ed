#pragma once

#include <optional>

#include "explain/evidence/server.hpp"
#include "import/log_pipes.hpp"

namespace dnnrepro {

// cuDNN's API log of a running program. It stands in for the watcher in processes that are out of its reach.
class ProgramLog {
 public:
  // Throws InputError if the log was to be kept and cannot be.
  ProgramLog(SharedState& shared, WatchServer& server);

  Variables variables() const;
  // Returns false once close() was called and every writer has left.
  bool read_for(int milliseconds);
  void close();
  void finish(const Ending& ending);

  bool has_records() const { return has_records_; }
  int64_t unwatched_calls() const { return unwatched_calls_; }

 private:
  // What a watched process still logs, since the watcher cannot describe it.
  struct Leftovers {
    std::vector<LogRecord> graph;    // the last that it built, and what became of it
    std::optional<LogRecord> error;  // the last from a descriptor
  };

  void take(const LogRecord& record);
  void import(const LogRecord& record);

  SharedState& shared_;
  WatchServer& server_;
  std::map<std::shared_ptr<WatchedProcess>, Leftovers> leftovers_;
  bool has_records_ = false;
  int64_t unwatched_calls_ = 0;
  std::optional<LogPipes> pipes_;
};

}  // namespace dnnrepro
