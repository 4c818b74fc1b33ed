#include "explain/evidence/server.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/host.hpp"

namespace dnnrepro {
namespace {

std::string prepended(const char* variable, const std::string& first) {
  const std::string rest = environment_variable(variable);
  return rest.empty() ? first : first + ":" + rest;
}

// It needs no folder that can be written. Going past the limit on files would be a fatal signal.
Descriptor file_with_watcher() {
  const std::string_view bytes = watcher::library_bytes();
  rlimit limit{};
  Descriptor file(memfd_create("dnnrepro", MFD_CLOEXEC));
  const bool written = getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() <= limit.rlim_cur &&
                       write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes);
  return written ? std::move(file) : Descriptor();
}

std::string options_text(const CaptureOptions& given) {
  const int64_t room = std::min<int64_t>(total_host_memory() / 16, int64_t{4} << 30);
  const watcher::Options options{
      .checks = given.checks ? 1U : 0U,
      .keep_log = given.keep_log.empty() ? 0U : 1U,
      .copy_bytes = static_cast<uint64_t>(
          given.checks || given.tensor_budget > 0 ? std::max(room, 2 * given.tensor_budget) : 0),
      .kept_bytes = static_cast<uint64_t>(given.whole_call_bytes),
      .save_task = given.to_save.task,
      .save_from = given.to_save.from,
      .save_before = given.to_save.before};
  std::string text;
  for (const uint64_t number : std::bit_cast<watcher::OptionNumbers>(options))
    text += fmt::format("{} ", number);
  return text;
}

// A process that has only closed its descriptors is still there.
bool is_gone(int process) {
  const std::string status = try_read_file(fmt::format("/proc/{}/stat", process)).value_or("");
  return status.empty() || has_text(status.substr(status.rfind(')')), ") Z ");
}

}  // namespace

WatchServer::WatchServer(SharedState& shared)
    : shared_(shared),
      library_(file_with_watcher()),
      listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  // Given no name, the kernel picks a free one in the abstract namespace, which needs no file.
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (library_.valid() && bind(listener_.get(), general, sizeof(sa_family_t)) == 0 &&
      listen(listener_.get(), SOMAXCONN) == 0 && getsockname(listener_.get(), general, &length) == 0)
    name_ = &address.sun_path[1];
}

Variables WatchServer::variables() const {
  if (name_.empty()) return {};
  return {{watcher::kSocketVariable, name_},
          {watcher::kOptionsVariable, options_text(shared_.options)},
          {"LD_PRELOAD", prepended("LD_PRELOAD", fmt::format("/proc/{}/fd/{}", getpid(), library_.get()))},
          // A program built with GCC's address sanitizer would otherwise refuse to start.
          {"ASAN_OPTIONS", prepended("ASAN_OPTIONS", "verify_asan_link_order=0")}};
}

void WatchServer::receive() {
  const auto has_hung_up = [&](const Connection& connection) { return !receive_from(connection); };
  connections_.remove_if(has_hung_up);
  // Out of descriptors, the others stay in the queue until some have hung up.
  for (Descriptor accepted;
       (accepted = Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))).valid();) {
    ucred peer{};
    socklen_t length = sizeof peer;
    // Anyone on the machine can reach such a socket.
    if (getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid())
      continue;
    if (has_hung_up(connections_.emplace_back(std::move(accepted), peer.pid))) connections_.pop_back();
  }
}

bool WatchServer::receive_from(const Connection& connection) {
  using Type = watcher::Parcel::Type;
  while (true) {
    watcher::Parcel parcel{};
    iovec content{&parcel, sizeof parcel};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{nullptr, 0, &content, 1, control.data(), control.size(), 0};
    const ssize_t count = recvmsg(connection.socket.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    int file = -1;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) std::memcpy(&file, CMSG_DATA(header), sizeof file);
    const std::shared_ptr<SharedMemory> memory = SharedMemory::of(Descriptor(file));
    const int id = connection.process_id;
    if (parcel.type == Type::cuda_started) {
      if (cuda_started_ == 0) cuda_started_ = parcel.number;
    } else if (parcel.type != Type::trace) {
      if (by_id_.contains(id)) by_id_.at(id)->take(parcel, memory);
    } else if (memory != nullptr && memory->bytes() == sizeof(watcher::TraceBuffer)) {
      by_id_[id] =
          processes_.emplace_back(std::make_shared<WatchedProcess>(shared_, id, parcel.number, memory));
    }
  }
}

void WatchServer::follow() {
  // What a process had done by now is read only once the parcels that it sent by now have come.
  for (const auto& process : processes_) process->note_progress();
  std::vector<int> gone;
  const std::vector<int> connected = connected_ids();
  for (const auto& process : processes_) {
    if (!process->has_ended() && !contains(connected, process->id()) && is_gone(process->id()))
      gone.push_back(process->id());
  }
  receive();
  for (const auto& process : processes_) process->follow(contains(gone, process->id()));
}

// A process sends its trace buffer before it writes anything that makes others ask for it.
std::shared_ptr<WatchedProcess> WatchServer::process_with_id(int64_t id) {
  if (!by_id_.contains(id)) receive();
  return by_id_.contains(id) ? by_id_.at(id) : nullptr;
}

std::vector<int> WatchServer::connected_ids() const {
  std::vector<int> ids;
  for (const Connection& connection : connections_) {
    if (!contains(ids, connection.process_id)) ids.push_back(connection.process_id);
  }
  return ids;
}

void WatchServer::hang_up() {
  receive();
  for (const auto& process : processes_) process->follow(true);
  listener_ = Descriptor();
  connections_.clear();
}

}  // namespace dnnrepro
