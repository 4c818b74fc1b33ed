#pragma once

#include <sys/types.h>

#include <span>
#include <string_view>

#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// A connection to dnnrepro, opened when it is first used.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  bool send(Report report, std::string_view body = {}, std::span<const uint64_t> addresses = {});
  bool receive(Command& command) const { return receive_all(socket_, &command, sizeof command); }

 private:
  bool is_open() const;

  int socket_ = -1;
  ino_t inode_ = 0;
};

// Null if that fails.
void* map_shared(const char* path, uint64_t offset, uint64_t bytes);

}  // namespace dnnrepro::watcher
