#include "explain/preload/channel.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "explain/preload/fields.hpp"

namespace dnnrepro::watcher {
namespace {

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

template <class T>
std::string_view bytes_in(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

}  // namespace

const Options& options() {
  static const Options given = [] {
    OptionNumbers numbers{};
    char* text = std::getenv(kOptionsVariable);
    for (uint64_t& number : numbers) number = text != nullptr ? std::strtoull(text, &text, 10) : 0;
    return std::bit_cast<Options>(numbers);
  }();
  return given;
}

// The limit on files applies to these too, and going past it is a fatal signal.
uint64_t SharedFile::largest() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

SharedFile::SharedFile(uint64_t bytes) : bytes_(bytes) {
  if (bytes <= largest()) file_ = memfd_create("dnnrepro", MFD_CLOEXEC);
  if (file_ >= 0 && ftruncate(file_, static_cast<off_t>(bytes)) != 0) close(std::exchange(file_, -1));
}

SharedFile::~SharedFile() {
  if (file_ >= 0) close(file_);
}

void* SharedFile::map(int flags) const {
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | flags, file_, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

Channel::~Channel() {
  if (is_open()) close(socket_);
}

// A program may close every descriptor, and then get ours for a file of its own.
bool Channel::is_open() const { return socket_ >= 0 && inode_of(socket_) == inode_; }

bool Channel::connect() {
  if (is_open()) return true;
  const char* name = std::getenv(kSocketVariable);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name == nullptr || std::strlen(name) >= sizeof address.sun_path) return false;
  std::memcpy(&address.sun_path[1], name, std::strlen(name));
  socket_ = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  inode_ = inode_of(socket_);
  const socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + std::strlen(name);
  if (::connect(socket_, reinterpret_cast<sockaddr*>(&address), length) == 0) return true;
  close(std::exchange(socket_, -1));
  return false;
}

bool Channel::send(Parcel parcel, const SharedFile* file) {
  iovec content{&parcel, sizeof parcel};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
  message.msg_iov = &content;
  message.msg_iovlen = 1;
  if (file != nullptr) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int descriptor = file->descriptor();
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  }
  const std::lock_guard lock(mutex_);
  return connect() &&
         sendmsg(socket_, &message, MSG_NOSIGNAL | (options().checks != 0 ? MSG_DONTWAIT : 0)) > 0;
}

bool Channel::post(TraceBuffer& trace, Report report, std::string_view body,
                   std::span<const uint64_t> addresses, std::span<const Region> regions) {
  if (report.ordinal == 0) report.ordinal = trace.calls + 1;
  report.pointer_count = addresses.size();
  report.region_count = regions.size();
  report.body_bytes = body.size();
  const uint64_t bytes = sizeof report + addresses.size_bytes() + regions.size_bytes() + body.size();
  const std::lock_guard lock(mutex_);
  uint64_t written = trace.mailbox_written;
  while (written + bytes - trace.mailbox_read > kMailboxBytes) {
    if (options().checks != 0 || bytes > kMailboxBytes || !connect()) return false;
    // dnnrepro never writes, so an event means that it has hung up.
    pollfd peer{socket_, POLLIN, 0};
    if (poll(&peer, 1, 1) > 0) return false;
  }
  for (std::string_view part : {bytes_of(report), bytes_in(addresses), bytes_in(regions), body}) {
    while (!part.empty()) {
      const size_t place = written % kMailboxBytes;
      const size_t count = part.copy(&trace.mailbox[place], kMailboxBytes - place);
      part.remove_prefix(count);
      written += count;
    }
  }
  trace.mailbox_written = written;
  return true;
}

}  // namespace dnnrepro::watcher
