#include "explain/preload/operands.hpp"

#include <algorithm>
#include <numeric>

namespace dnnrepro::watcher {
namespace {

using Pointed = Description::Pointed;

class GraphOperands {
 public:
  explicit GraphOperands(const Description& description) : plan_(*description.plan()) {
    for (const Pointed& each : description.pointed()) {
      const auto tensor = plan_.tensors.find(each.id);
      if (tensor == plan_.tensors.end() || tensor->second.is_by_value || each.shape.sizes.empty()) continue;
      // A tensor that no known key names may be an output too.
      members_.push_back({&each, &tensor->second, tensor->second.is_written || !tensor->second.is_read});
    }
    std::ranges::stable_partition(members_, &Member::is_output);
  }

  Operands find() const {
    const auto first = std::ranges::max_element(members_, {}, [](const Member& member) {
      return member.is_output ? member.pointed->shape.sizes[0] : 0;
    });
    if (first == members_.end()) return {};
    if (plan_.is_attention || plan_.is_lone_convolution) {
      Operands sliced = cut_into(first->pointed->shape.sizes[0], plan_.is_attention ? group_count() : 1);
      if (!sliced.regions.empty()) return sliced;
    }
    return cut_into(0, 0);
  }

 private:
  struct Member {
    const Pointed* pointed;
    const PlanTensor* tensor;
    bool is_output;
  };

  // Heads that share their keys or values stay together. A bias that all heads share does not tie them.
  int64_t group_count() const {
    int64_t groups = 0;
    for (const Member& member : members_) {
      const std::vector<int64_t>& sizes = member.pointed->shape.sizes;
      if (sizes.size() != 4) return 1;
      if (sizes[1] > 1 || member.tensor->is_multiplied) groups = std::gcd(groups, sizes[1]);
    }
    return std::max<int64_t>(groups, 1);
  }

  int place_of(int64_t id) const {
    const auto found =
        std::ranges::find(members_, id, [](const Member& member) { return member.pointed->id; });
    return found != members_.end() ? static_cast<int>(found - members_.begin()) : -1;
  }

  std::optional<Region> ragged_region(const Member& member, Cuts cuts) const {
    Shape shape = member.pointed->shape;
    const int offsets = place_of(*member.tensor->offsets);
    if (offsets < 0 || shape.sizes.size() != 4 || !members_[offsets].pointed->shape.is_index()) return {};
    // Keys come transposed, with their features before their tokens.
    cuts.sample_axis = shape.strides[2] == 1 && shape.sizes[3] > 1 && shape.strides[3] > 1 ? 3 : 2;
    shape.sizes[0] = 1;
    std::optional<Region> region = region_of(shape, cuts);
    if (!region || !region->has_samples) return {};
    region->indices = offsets;
    region->offset_bytes = region->element_bytes * member.tensor->offset_multiplier;
    return region;
  }

  std::optional<Region> region_in(const Member& member, int64_t samples, int64_t groups) const {
    const Shape& shape = member.pointed->shape;
    const PlanTensor& tensor = *member.tensor;
    Cuts cuts{.groups = shape.sizes.size() > 1 && shape.sizes[1] > 1 ? std::max<int64_t>(groups, 1) : 1};
    if (tensor.offsets) return ragged_region(member, cuts);
    if (samples == 0) return region_or_extent_of(shape);
    if (tensor.page_table || (shape.sizes[0] == samples && !tensor.is_weight)) cuts.sample_axis = 0;
    std::optional<Region> region = region_of(shape, cuts);
    if (!region || !tensor.page_table) return region;
    const int table = place_of(*tensor.page_table);
    if (table < 0 || members_[table].tensor->offsets) return {};
    region->indices = table;
    region->is_paged = true;
    return region;
  }

  Operands cut_into(int64_t samples, int64_t groups) const {
    Operands operands{.samples = static_cast<unsigned>(samples), .groups = static_cast<unsigned>(groups)};
    for (const Member& member : members_) {
      std::optional<Region> region = region_in(member, samples, groups);
      if (!region && (samples > 0 || member.is_output)) return {};
      // An input that cannot be read keeps its place, since others are known by theirs.
      if (!region) region = Region{};
      region->address = member.pointed->address;
      region->is_output = member.is_output;
      operands.regions.push_back(*region);
    }
    // Offsets and a row of a page table are read as plain lists.
    for (const Region& region : operands.regions) {
      if (region.offset_bytes == 0 && !region.is_paged) continue;
      const Region& indices = operands.regions[region.indices];
      if (indices.counts[0] != 1 || indices.element_bytes == 0 || (!region.is_paged && indices.runs() != 1))
        return {};
    }
    return operands;
  }

  const Plan& plan_;
  std::vector<Member> members_;
};

Operands operands_of_older_call(const Description& description) {
  Operands operands;
  for (const Pointed& each : description.pointed()) {
    std::optional<Region> region = each.shape.sizes.empty() ? std::nullopt : region_or_extent_of(each.shape);
    if (!region) continue;
    region->address = each.address;
    region->is_output = each.is_written;
    region->is_updated =
        each.is_written && (description.adds_to_outputs() || each.name == "variance" ||
                            each.name == "resultRunningMeanData" || each.name == "dweightSpace");
    operands.regions.push_back(*region);
  }
  std::ranges::stable_partition(operands.regions, &Region::is_output);
  return operands;
}

}  // namespace

Operands operands_of(const Description& description) {
  Operands operands =
      description.plan() != nullptr ? GraphOperands(description).find() : operands_of_older_call(description);
  const Pointers& pointers = description.pointers();
  size_t links = 0;
  if (description.pair_address() != 0) operands.links[links++] = description.pair_address();
  for (Region& region : operands.regions) {
    if (description.is_pageable(region.address) || operands.regions.size() > kMaxCopiedRegions) return {};
    if (region.is_output) continue;
    if (region.exponent != 0 && region.bytes() > sizeof(double) && links < kMaxLinks)
      operands.links[links++] = region.address;
    // After the call, nothing shows what such a tensor held before.
    const auto takes_its_place = [&](const Region& other) {
      return other.is_output && pointers.real(other.address) == pointers.real(region.address);
    };
    if (std::ranges::any_of(operands.regions, takes_its_place)) region.exponent = 0;
  }
  return operands;
}

}  // namespace dnnrepro::watcher
