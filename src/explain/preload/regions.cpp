#include "explain/preload/regions.hpp"

#include <algorithm>
#include <utility>

namespace dnnrepro::watcher {
namespace {

struct ElementType {
  std::string_view name;
  unsigned bits;
  Word exponent;
};

// The type with four bits of exponent has no infinity, and one NaN of each sign.
constexpr std::array<ElementType, 12> kElementTypes{{{"HALF", 16, 0x7c00},
                                                     {"BFLOAT16", 16, 0x7f80},
                                                     {"FLOAT", 32, 0x7f800000},
                                                     {"DOUBLE", 64, 0x7ff0000000000000},
                                                     {"FP8_E4M3", 8, 0x7f},
                                                     {"FP8_E5M2", 8, 0x7c},
                                                     {"INT8", 8, 0},
                                                     {"UINT8", 8, 0},
                                                     {"BYTE_BOOLEAN", 8, 0},
                                                     {"INT32", 32, 0},
                                                     {"INT64", 64, 0},
                                                     {"BOOLEAN", 1, 0}}};

struct Axis {
  int64_t stride;
  int64_t count;
  auto operator<=>(const Axis&) const = default;
};

std::optional<Region> extent_of(const Shape& shape) {
  const auto type = std::ranges::find_if(kElementTypes, [&](const ElementType& each) {
    return shape.type == "CUDNN_DATA_" + std::string(each.name);
  });
  if (type == kElementTypes.end() || (!shape.strides.empty() && shape.strides.size() != shape.sizes.size()))
    return {};
  Word elements = 1;
  for (size_t axis = 0; axis < shape.sizes.size(); ++axis) {
    if (shape.sizes[axis] < 1 || (!shape.strides.empty() && shape.strides[axis] < 0)) return {};
    elements += (shape.sizes[axis] - 1) * (shape.strides.empty() ? elements : shape.strides[axis]);
  }
  Region region{};
  region.run_bytes = (elements * type->bits + 7) / 8;
  region.exponent = type->exponent;
  region.element_bytes = type->bits / 8;
  std::ranges::fill(region.counts, 1);
  return region;
}

}  // namespace

std::optional<Region> region_of(const Shape& shape, Cuts cuts) {
  std::optional<Region> region = extent_of(shape);
  if (!region || shape.strides.empty()) return region;
  const int64_t size = region->element_bytes;
  if (size == 0) return {};
  const auto place = [&](unsigned slot, Axis axis) {
    region->strides[slot] = axis.stride * size;
    region->counts[slot] = axis.count;
    return axis.count <= UINT32_MAX;
  };
  std::vector<Axis> axes;
  for (size_t i = 0; i < shape.sizes.size(); ++i) {
    Axis axis{shape.strides[i], shape.sizes[i]};
    if (axis.stride > 0 && std::cmp_equal(i, cuts.sample_axis)) {
      region->has_samples = place(kSampleAxis, axis);
      continue;
    }
    if (axis.stride > 0 && i == 1 && cuts.groups > 1) {
      axis.count /= cuts.groups;
      region->has_groups = place(kGroupAxis, {axis.stride * axis.count, cuts.groups});
    }
    if (axis.count > 1 && axis.stride > 0) axes.push_back(axis);
  }
  std::ranges::sort(axes);
  std::vector<Axis> merged{{1, 1}};
  for (const Axis& axis : axes) {
    if (axis.stride == merged.back().stride * merged.back().count) {
      merged.back().count *= axis.count;
    } else {
      merged.push_back(axis);
    }
  }
  region->run_bytes = merged[0].count * size;
  const size_t free_axes = region->has_groups ? kGroupAxis : region->has_samples ? kSampleAxis : kRegionAxes;
  for (size_t axis = 1; axis < merged.size(); ++axis) {
    if (axis > free_axes || !place(axis - 1, merged[axis])) return {};
  }
  return region;
}

std::optional<Region> region_or_extent_of(const Shape& shape) {
  if (const std::optional<Region> region = region_of(shape)) return region;
  std::optional<Region> extent = extent_of(shape);
  if (extent) extent->exponent = 0;
  return extent;
}

}  // namespace dnnrepro::watcher
