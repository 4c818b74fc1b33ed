#pragma once

#include <optional>
#include <string>

#include "explain/preload/protocol.hpp"

namespace dnnrepro::watcher {

// A tensor as cuDNN was told it.
struct Shape {
  std::string type{};  // cuDNN's enumerator
  std::vector<int64_t> sizes{};
  std::vector<int64_t> strides{};  // empty if it has no gaps

  bool is_index() const { return type == "CUDNN_DATA_INT32" || type == "CUDNN_DATA_INT64"; }
};

// Which of a tensor's axes a call's slices cut.
struct Cuts {
  int sample_axis = -1;  // it gets a place of its own in the region, even if it has the size 1
  int64_t groups = 1;    // of the second axis
};

// A tensor's elements and none of the gaps between them, which may hold anything. Nothing for a type that is
// not known, or if that takes too many axes.
std::optional<Region> region_of(const Shape& shape, Cuts cuts = {});
// The same, or else all the tensor's memory, marked as not to be scanned.
std::optional<Region> region_or_extent_of(const Shape& shape);

}  // namespace dnnrepro::watcher
