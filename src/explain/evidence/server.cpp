#include "explain/evidence/server.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/un.h>

#include <cstring>

#include "explain/evidence/conversation.hpp"

namespace dnnrepro {
namespace {

std::string prepended(const char* variable, const std::string& first) {
  const std::string rest = environment_variable(variable);
  return rest.empty() ? first : first + ":" + rest;
}

}  // namespace

WatchServer::WatchServer(SharedState& shared)
    : shared_(shared),
      library_(SharedMemory::make(std::ssize(watcher::library_bytes()))),
      listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // Given no name, the kernel picks a free one in the abstract namespace, which needs no file.
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (library_ == nullptr || bind(listener_.get(), general, sizeof(sa_family_t)) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0 || getsockname(listener_.get(), general, &length) != 0)
    return;
  spare_ = Descriptor(fcntl(listener_.get(), F_DUPFD_CLOEXEC, 0));
  name_ = &address.sun_path[1];
  std::memcpy(library_->data(), watcher::library_bytes().data(), library_->bytes());
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_connections(stop); });
}

Variables WatchServer::variables() const {
  if (name_.empty()) return {};
  return {{watcher::kSocketVariable, name_},
          {"LD_PRELOAD", prepended("LD_PRELOAD", library_->path().data())},
          // A program built with GCC's address sanitizer would otherwise refuse to start.
          {"ASAN_OPTIONS", prepended("ASAN_OPTIONS", "verify_asan_link_order=0")}};
}

void WatchServer::accept_connections(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    pollfd waiting{listener_.get(), POLLIN, 0};
    if (poll(&waiting, 1, 20) <= 0) continue;
    Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!accepted.valid() && errno == EMFILE) {
      // Out of descriptors. The spare one lets us hang up on the watcher, which would otherwise wait for
      // ever.
      spare_ = Descriptor();
      close(accept(listener_.get(), nullptr, nullptr));
      spare_ = Descriptor(fcntl(listener_.get(), F_DUPFD_CLOEXEC, 0));
    }
    ucred peer{};
    socklen_t length = sizeof peer;
    // Anyone on the machine can reach such a socket.
    if (!accepted.valid() || getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
        peer.uid != geteuid())
      continue;
    const std::lock_guard lock(mutex_);
    connections_.remove_if([](const Connection& connection) { return connection.over.load(); });
    Connection& connection = connections_.emplace_back(std::move(accepted), peer.pid);
    connection.thread = std::jthread([this, &connection] { serve(connection); });
  }
}

void WatchServer::serve(Connection& connection) {
  const auto on_hello = [&](const std::shared_ptr<WatchedProcess>& process) {
    const std::lock_guard lock(mutex_);
    by_id_[process->id()] = processes_.emplace_back(process);
  };
  Conversation(shared_, connection.socket.get(), connection.process_id,
               process_with_id(connection.process_id), on_hello)
      .serve();
  shutdown(connection.socket.get(), SHUT_RDWR);
  connection.over = true;
}

std::vector<std::shared_ptr<WatchedProcess>> WatchServer::processes() const {
  const std::lock_guard lock(mutex_);
  return processes_;
}

std::shared_ptr<WatchedProcess> WatchServer::process_with_id(int64_t id) const {
  const std::lock_guard lock(mutex_);
  return by_id_.contains(id) ? by_id_.at(id) : nullptr;
}

std::vector<int> WatchServer::connected_ids() const {
  const std::lock_guard lock(mutex_);
  std::vector<int> ids;
  for (const Connection& connection : connections_) {
    if (!connection.over && !contains(ids, connection.process_id)) ids.push_back(connection.process_id);
  }
  return ids;
}

void WatchServer::hang_up() {
  acceptor_ = std::jthread();
  listener_ = Descriptor();
  spare_ = Descriptor();
  for (const Connection& connection : connections_) shutdown(connection.socket.get(), SHUT_RDWR);
  connections_.clear();
}

}  // namespace dnnrepro
