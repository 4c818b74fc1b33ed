#pragma once

#include <sys/types.h>

#include <mutex>
#include <span>

#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

const Options& options();

// Zeroed memory that can be sent to dnnrepro. It takes no page until that is touched.
class SharedFile {
 public:
  explicit SharedFile(uint64_t bytes);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  static uint64_t largest();
  int descriptor() const { return file_; }
  // The mapping outlives the file. Null if that fails, since watching must never be what stops a program.
  void* map(int flags = 0) const;

 private:
  int file_ = -1;
  uint64_t bytes_;
};

// A process's way to dnnrepro. It stays open, so that dnnrepro can tell when the process has ended.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // These two return false if dnnrepro is gone, or too far behind.
  bool send(Parcel parcel, const SharedFile* file = nullptr);
  bool post(TraceBuffer& trace, Report report, std::string_view body,
            std::span<const uint64_t> addresses = {}, std::span<const Region> regions = {});

 private:
  bool is_open() const;
  bool connect();

  std::mutex mutex_;
  int socket_ = -1;
  ino_t inode_ = 0;
};

}  // namespace dnnrepro::watcher
