#pragma once

#include <map>
#include <mutex>

#include "explain/preload/libraries.hpp"

namespace dnnrepro::watcher {

// dnnrepro starts a program with cuDNN's API log on, in case the watcher cannot reach it. The log is slow, so
// the watcher keeps it off unless some thread needs it. cuDNN logs errors all the same.
class LogSwitch {
 public:
  // Only the first call for each library counts. A program that has a log callback of its own keeps its log.
  void turn_off(const Cudnn& cudnn) {
    const std::lock_guard lock(mutex_);
    const auto [log, is_new] = logs_.try_emplace(cudnn.handle);
    if (!is_new) return;
    unsigned mask = 0;
    void* context = nullptr;
    cudnnCallback_t callback = nullptr;
    cudnn.get_log(&mask, &context, &callback);
    if (mask == 0 || callback != nullptr) return;
    log->second.mask = mask;
    cudnn.set_log(0, nullptr, nullptr);
  }

  // The setting is shared by all threads, so it stays on until the last of them is done.
  void add_users(const Cudnn& cudnn, int count) {
    const std::lock_guard lock(mutex_);
    Log& log = logs_[cudnn.handle];
    const bool was_on = log.users > 0;
    const bool is_on = (log.users += count) > 0;
    if (log.mask != 0 && is_on != was_on) cudnn.set_log(is_on ? log.mask : 0, nullptr, nullptr);
  }

 private:
  struct Log {
    unsigned mask = 0;  // what cuDNN logs while it is on; 0 if the watcher leaves it alone
    int users = 0;
  };

  std::mutex mutex_;
  std::map<const void*, Log> logs_;  // by library
};

}  // namespace dnnrepro::watcher
