#include "results/check/sample.hpp"

#include "base/hash.hpp"

namespace dnnrepro {
namespace {

// In multiply-adds, not seconds, so that a case is checked the same way on every machine.
constexpr double kFullCheckBudget = 1e9;
constexpr double kSampleBudget = 1e8;

}  // namespace

bool needs_sampling(const Expected& expected, int64_t count) {
  return expected.operations_per_element > 1 &&
         expected.operations_per_element * static_cast<double>(count) > kFullCheckBudget &&
         count > sample_size(expected);
}

int64_t sample_size(const Expected& expected) {
  return std::max<int64_t>(64, static_cast<int64_t>(kSampleBudget / expected.operations_per_element));
}

Ints sample_indices(const Layout& layout, int64_t element_size, int64_t wanted, uint64_t seed) {
  if (layout.count() == 0) return {};
  Ints indices{0};
  const Ints logical = dense_strides(layout.shape());
  for (size_t axis = 0; axis < logical.size(); ++axis) {
    for (size_t i = 0, corners = indices.size(); i < corners && layout.shape()[axis] > 1; ++i)
      indices.push_back(indices[i] + (layout.shape()[axis] - 1) * logical[axis]);
  }
  const int64_t boundary = (int64_t{1} << 31) / element_size;
  for (int64_t offset = boundary; offset < layout.extent(); offset += boundary) {
    indices.push_back(layout.index_near(offset - 1));
    indices.push_back(layout.index_near(offset));
  }
  for (Random random(seed); std::ssize(indices) < wanted;)
    indices.push_back(random.between(0, layout.count() - 1));
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

}  // namespace dnnrepro
