#pragma once

#include "explain/preload/copies.hpp"
#include "explain/preload/graph_frame.hpp"

namespace dnnrepro::watcher {

// Takes cuDNN's last message, and keeps it for the program to fetch. False if there was none. Not every
// failure leaves a message, so an old one must be taken before each call.
bool save_last_error(const Cudnn& cudnn);

// Where a call's work goes: into a stream, which may be recording a CUDA graph, or straight into a graph.
struct Destination {
  std::optional<CUstream> stream{};
  CUgraph graph = nullptr;
};

// What the watcher does before and after one call that computes.
class WatchedCall {
 public:
  WatchedCall(const Cudnn& cudnn, Gpu* gpu, Description& description, Destination destination,
              HostTimes times);
  cudnnStatus_t fill_graph(bool updates, const GraphCall& call);
  void finish(cudnnStatus_t status);

 private:
  void find_kind();
  std::shared_ptr<Kind> new_kind(uint64_t hash);
  void enter(HostTimes times);
  void prepare_scan();
  bool copy(Parcel::Type when);
  void report_failure(cudnnStatus_t status);
  // Nothing on the GPU can be read for a call that runs later.
  Reader reader() const { return {description_, is_recorded_ ? nullptr : gpu_, stream_}; }

  const Cudnn& cudnn_;
  Gpu* gpu_;  // null where the watcher cannot follow the call's work
  Description& description_;
  CUstream stream_;
  CUgraph graph_;
  bool is_recorded_ = false;  // into a CUDA graph
  bool is_scanned_ = false;
  uint32_t source_ = 0;
  std::shared_ptr<Kind> kind_;
  Entry* entry_ = nullptr;
  uint64_t called_at_ = 0;
  Scan scan_;
};

// The status and cuDNN's message, as fields.
std::string failure_fields(const Cudnn& cudnn, cudnnStatus_t status);

// Reports the failure of a call that computes nothing. `earlier` describes a call that the reader needs too.
void report_refusal(cudnnStatus_t status, std::string failure, Description& description,
                    std::string_view earlier);

}  // namespace dnnrepro::watcher
