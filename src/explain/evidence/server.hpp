#pragma once

#include <list>
#include <thread>

#include "explain/evidence/process.hpp"

namespace dnnrepro {

// Offers the watcher to a program, and serves every process that loads it.
class WatchServer {
 public:
  explicit WatchServer(SharedState& shared);
  WatchServer(const WatchServer&) = delete;
  WatchServer& operator=(const WatchServer&) = delete;
  ~WatchServer() { hang_up(); }

  // For the program's environment. Empty if the watcher cannot be offered here.
  Variables variables() const;
  std::vector<std::shared_ptr<WatchedProcess>> processes() const;
  std::shared_ptr<WatchedProcess> process_with_id(int64_t id) const;  // may be null
  std::vector<int> connected_ids() const;
  // Whatever still runs goes on unwatched.
  void hang_up();

 private:
  struct Connection {
    Connection(Descriptor accepted, int id) : socket(std::move(accepted)), process_id(id) {}

    Descriptor socket;
    int process_id;
    std::atomic<bool> over{};
    std::jthread thread{};
  };

  void accept_connections(const std::stop_token& stop);
  void serve(Connection& connection);

  SharedState& shared_;
  std::shared_ptr<SharedMemory> library_;
  std::string name_;
  Descriptor listener_;
  Descriptor spare_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<WatchedProcess>> processes_;
  std::map<int64_t, std::shared_ptr<WatchedProcess>> by_id_;  // the latest with each
  std::list<Connection> connections_;
  std::jthread acceptor_;
};

}  // namespace dnnrepro
