#pragma once

#include <memory>

#include "explain/preload/description.hpp"
#include "explain/preload/state.hpp"

namespace dnnrepro::watcher {

// Takes cuDNN's last message, and keeps it for the program to fetch. False if there was none. Not every
// failure leaves a message, so an old one must be taken before each call.
bool save_last_error(const Cudnn& cudnn);

// What the watcher does before and after one call that computes.
class WatchedCall {
 public:
  // `into_graph` is for a call that only adds its work to a CUDA graph.
  WatchedCall(const Cudnn& cudnn, Gpu* gpu, Description& description, bool into_graph);
  void finish(cudnnStatus_t status);

 private:
  std::shared_ptr<CachedPolicy> find_policy();
  bool must_ask(CachedPolicy& cached, bool follows_another) const;
  uint64_t hash_of_values(const Policy& policy) const;

  const Cudnn& cudnn_;
  Gpu* gpu_;  // null where the call's work does not run now, or not where the watcher can follow it
  const Description& description_;
  CUstream stream_ = nullptr;
  Report report_;
  std::shared_ptr<CachedPolicy> cached_;
  Entry* entry_ = nullptr;
  bool marked_ = false;
  bool reports_outcome_ = false;
};

// The status and cuDNN's message, as fields. Empty for a success.
std::string failure_fields(const Cudnn& cudnn, cudnnStatus_t status);
// Reports the failure of a call that computes nothing. `earlier` describes a call that the reader needs too.
void report_refusal(std::string failure, Description& description, std::string_view earlier);

}  // namespace dnnrepro::watcher
