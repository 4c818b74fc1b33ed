#pragma once

#include <functional>

#include "explain/evidence/process.hpp"

namespace dnnrepro {

// Serves one thread of a watched process, which waits for each answer.
class Conversation {
 public:
  using OnHello = std::function<void(const std::shared_ptr<WatchedProcess>&)>;

  // `process` is null if it has yet to say hello; `on_hello` then gets it.
  Conversation(SharedState& shared, int socket, int process_id, std::shared_ptr<WatchedProcess> process,
               OnHello on_hello)
      : shared_(shared),
        socket_(socket),
        process_id_(process_id),
        process_(std::move(process)),
        on_hello_(std::move(on_hello)) {}

  // Until the watcher hangs up.
  void serve();

 private:
  struct HungUp {};
  struct Message : watcher::Report {
    watcher::Pointers pointers{};
    Argument body{};
  };

  Message receive() const;
  void send(const watcher::Command& command) const;
  // Nothing if the watcher could not do it.
  std::optional<Argument> ask(const watcher::Command& command) const;
  bool read(const Argument::Pointer& from, int64_t bytes, const SharedMemory& to, int64_t offset) const;
  std::optional<std::string> read_value(const Argument::Pointer& from, int64_t bytes) const;
  bool read_tensors(Snapshot& snapshot, bool outputs) const;

  watcher::Command take_hello(const Message& report);
  watcher::Command take_call(const Message& report);
  void take_outcome(const Message& report);
  void add_details(Call& call) const;
  std::shared_ptr<const CallKind> read_call(Call call, const Message& report) const;
  void report_failure(const watcher::Report& report, Incident incident);

  SharedState& shared_;
  int socket_;
  int process_id_;
  std::shared_ptr<WatchedProcess> process_;
  OnHello on_hello_;
  std::shared_ptr<Snapshot> snapshot_;  // of the call under way
  std::optional<Stopwatch> since_asking_for_holders_;
  Strings memory_holders_;
};

}  // namespace dnnrepro
