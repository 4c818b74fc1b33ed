#pragma once

#include <list>

#include "explain/evidence/process.hpp"

namespace dnnrepro {

// Offers the watcher to a program, and follows every process that loads it.
class WatchServer {
 public:
  explicit WatchServer(SharedState& shared);

  // For the program's environment. Empty if the watcher cannot be offered here.
  Variables variables() const;

  // Reads what every process has done since the last time. It never waits.
  void follow();

  const std::vector<std::shared_ptr<WatchedProcess>>& processes() const { return processes_; }
  std::shared_ptr<WatchedProcess> process_with_id(int64_t id);  // may be null
  std::vector<int> connected_ids() const;
  // When a process first used CUDA, on the watcher's clock; 0 if none has.
  uint64_t cuda_started() const { return cuda_started_; }

  // Reads what is left. Whatever still runs goes on unwatched.
  void hang_up();

 private:
  struct Connection {
    Descriptor socket;
    int process_id;
  };

  void receive();
  bool receive_from(const Connection& connection);  // false once it has hung up

  SharedState& shared_;
  Descriptor library_;
  std::string name_;
  Descriptor listener_;
  std::vector<std::shared_ptr<WatchedProcess>> processes_;
  std::map<int64_t, std::shared_ptr<WatchedProcess>> by_id_;  // the latest with each
  std::list<Connection> connections_;
  uint64_t cuda_started_ = 0;
};

}  // namespace dnnrepro
