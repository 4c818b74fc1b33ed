#pragma once

#include <map>

#include "explain/preload/libraries.hpp"
#include "explain/preload/regions.hpp"

namespace dnnrepro::watcher {

// One of a graph's tensors that is in memory.
struct PlanTensor {
  Shape shape{};
  bool is_by_value = false;
  bool is_read = false;
  bool is_written = false;  // or used in a way that is not known
  bool is_weight = false;
  bool is_multiplied = false;  // a factor of one of attention's products
  bool is_drawn = false;
  std::optional<int64_t> offsets{};  // of a ragged tensor, by their unique ID
  int64_t offset_multiplier = 1;
  std::optional<int64_t> page_table{};
};

// What cuDNN says of an execution plan. It can say that even if the plan was restored, and never built here.
struct Plan {
  Plan(const Cudnn& cudnn, void* descriptor);

  std::string json;  // without the compiled kernels; empty if cuDNN would not give it
  uint64_t hash = 0;
  uint64_t graph_hash = 0;
  std::vector<int> notes;
  int64_t workspace_bytes = 0;
  std::map<int64_t, PlanTensor> tensors;  // by unique ID
  bool is_attention = false;
  bool is_lone_convolution = false;
};

// cuDNN cannot be asked what a variant pack holds, so that is noted as it is set.
struct VariantPack {
  std::vector<int64_t> ids;
  std::vector<void*> pointers;
  std::vector<int64_t> overridden_ids;
  std::vector<std::vector<int64_t>> sizes;
  std::vector<std::vector<int64_t>> strides;

  static bool has_attribute(int name);
  void set(int name, int64_t count, const void* values);
};

}  // namespace dnnrepro::watcher
