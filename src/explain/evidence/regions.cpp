#include "explain/evidence/regions.hpp"

#include <map>

namespace dnnrepro {
namespace {

using watcher::Region;
using watcher::Word;

// The type with four bits of exponent has no infinity, and one NaN of each sign.
Word exponent_bits(DType type) {
  static const std::map<DType, Word> bits{{DType::f16, 0x7c00},     {DType::bf16, 0x7f80},
                                          {DType::f32, 0x7f800000}, {DType::f64, 0x7ff0000000000000},
                                          {DType::fp8_e4m3, 0x7f},  {DType::fp8_e5m2, 0x7c}};
  return bits.contains(type) ? bits.at(type) : 0;
}

Region flat_region(DType type, int64_t bytes) {
  return {0,
          static_cast<Word>(bytes),
          exponent_bits(type),
          {},
          {1, 1, 1},
          static_cast<unsigned char>(size_of(type)),
          false,
          false};
}

// An RNN's many weights come through one pointer, and are one region.
void widen(Region& region, const Region& other) {
  const Word end = std::max(region.address + region.extent_bytes(), other.address + other.extent_bytes());
  region.address = std::min(region.address, other.address);
  region.run_bytes = end - region.address;
}

}  // namespace

Region region_of(DType type, const Layout& layout) {
  const int64_t size = size_of(type);
  Region whole = flat_region(type, layout.extent() * size);
  if (layout.is_packed()) return whole;
  std::vector<std::pair<int64_t, int64_t>> axes;  // strides and counts, the innermost first
  for (size_t axis = 0; axis < layout.shape().size(); ++axis) {
    if (layout.shape()[axis] > 1 && layout.strides()[axis] > 0)
      axes.emplace_back(layout.strides()[axis], layout.shape()[axis]);
  }
  std::ranges::sort(axes);
  std::vector<std::pair<int64_t, int64_t>> merged{{1, 1}};
  for (const auto& [stride, count] : axes) {
    if (stride == merged.back().first * merged.back().second) {
      merged.back().second *= count;
    } else {
      merged.emplace_back(stride, count);
    }
  }
  Region region = flat_region(type, merged[0].second * size);
  for (size_t axis = 1; axis < merged.size(); ++axis) {
    if (axis > watcher::kRegionAxes || merged[axis].second > UINT32_MAX) {
      whole.exponent = 0;
      return whole;
    }
    region.strides[axis - 1] = merged[axis].first * size;
    region.counts[axis - 1] = merged[axis].second;
  }
  return region;
}

void choose_regions(CallKind& kind) {
  // A ragged tensor's size changes from call to call, with nothing in the description to show it.
  const auto is_ragged = [](const PlacedTensor& tensor) { return tensor.spec.layout.is_ragged(); };
  if (!kind.followed || !kind.misplaced.empty() || std::ranges::any_of(kind.tensors, is_ragged)) return;
  std::vector<Region> regions;
  Strings names;
  const auto add = [&](const Region& region, const std::string& name) {
    const auto same = std::ranges::find(regions, watcher::pointer_number(region.address),
                                        [](const Region& r) { return watcher::pointer_number(r.address); });
    if (same == regions.end()) {
      regions.push_back(region);
      names.push_back(name);
    } else if (same->address != region.address) {
      widen(*same, region);
      names[same - regions.begin()] = region.is_output ? "dweight" : "weight";
    }
  };
  for (const PlacedTensor& tensor : kind.tensors) {
    // After the call, nothing shows what such a tensor held before.
    if (tensor.overwritten || !tensor.spec.overwrites.empty()) continue;
    Region region = region_of(tensor.spec.type, tensor.spec.layout);
    region.address = tensor.pointer.address;
    region.is_output = tensor.written;
    region.allows_minus_infinity =
        contains(kind.live()->masks, tensor.spec.name) && tensor.spec.type != DType::fp8_e4m3;
    add(region, tensor.spec.name);
  }
  // Lengths may differ at each call, so they are kept with its tensors.
  for (const auto& [address, value] : kind.values) {
    if (value.first.memory != Argument::Pointer::Memory::gpu || kind.live()->varies) continue;
    Region region = flat_region(DType::i8, std::ssize(value.second));
    region.address = address;
    add(region, "lengths");
  }
  if (regions.size() > watcher::kMaxRegions) return;
  kind.regions = std::move(regions);
  kind.region_names = std::move(names);
}

}  // namespace dnnrepro
