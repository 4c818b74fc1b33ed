#include "explain/preload/channel.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace dnnrepro::watcher {
namespace {

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

int connect_to_dnnrepro() {
  const char* name = std::getenv(kSocketVariable);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name == nullptr || std::strlen(name) >= sizeof address.sun_path) return -1;
  std::memcpy(&address.sun_path[1], name, std::strlen(name));
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + std::strlen(name);
  if (connect(made, reinterpret_cast<sockaddr*>(&address), length) == 0) return made;
  close(made);
  return -1;
}

}  // namespace

Channel::~Channel() {
  if (is_open()) close(socket_);
}

// A program may close every descriptor, and then get ours for a file of its own.
bool Channel::is_open() const { return socket_ >= 0 && inode_of(socket_) == inode_; }

bool Channel::send(Report report, std::string_view body, std::span<const uint64_t> addresses) {
  if (!is_open()) {
    socket_ = connect_to_dnnrepro();
    inode_ = inode_of(socket_);
  }
  report.pointer_count = addresses.size();
  report.body_bytes = body.size();
  return send_all(socket_, &report, sizeof report) &&
         send_all(socket_, addresses.data(), addresses.size_bytes()) &&
         send_all(socket_, body.data(), body.size());
}

void* map_shared(const char* path, uint64_t offset, uint64_t bytes) {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
  close(file);
  return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace dnnrepro::watcher
