#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "model/case/tensor.hpp"

namespace dnnrepro::test {
namespace {

Ints offsets_of(const Layout& layout) {
  Ints offsets;
  for (int64_t i = 0; i < layout.count(); ++i) offsets.push_back(layout.offset_of(i));
  return offsets;
}

TEST(Layout, ChannelsLast) {
  EXPECT_EQ(dense_strides({2, 3, 4, 5}), (Ints{60, 20, 5, 1}));
  EXPECT_EQ(channels_last_strides({2, 3, 4, 5}), (Ints{60, 1, 15, 3}));
  EXPECT_EQ(channels_last_strides({2, 3}), (Ints{3, 1}));
}

TEST(Layout, RandomStridesFollowTheDefinition) {
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed);
    Ints shape(random.between(1, 4));
    for (int64_t& size : shape) size = random.between(1, 4);
    Ints strides = dense_strides(shape);
    for (int64_t& stride : strides) stride = random.chance(0.6) ? stride : random.between(0, 70);
    SCOPED_TRACE(join(shape) + " by " + join(strides));
    const Layout layout(shape, strides);
    Ints defined;
    for (int64_t i = 0; i < layout.count(); ++i)
      defined.push_back(
          std::inner_product(strides.begin(), strides.end(), coordinates_of(i, shape).begin(), int64_t{0}));
    ASSERT_EQ(offsets_of(layout), defined);
    ASSERT_EQ(layout.extent(), defined.back() + 1);
    const bool overlaps = std::set(defined.begin(), defined.end()).size() < defined.size();
    ASSERT_TRUE(layout.may_overlap() || !overlaps);
    for (int64_t i = 0; i < layout.count(); ++i) {
      const Layout::Run run = layout.run_at(i);
      ASSERT_EQ(defined.at(i + run.length - 1), run.offset + (run.length - 1) * run.stride);
      ASSERT_TRUE(layout.may_overlap() || layout.index_near(defined[i]) == i);
    }
  }
}

TEST(Layout, PackedSequencesLeaveOutTheirPadding) {
  const Layout layout = Layout::packed({3, 2, 2}, {3, 1});
  constexpr int64_t kNo = Layout::kAbsent;
  EXPECT_EQ(offsets_of(layout), (Ints{0, 1, 2, 3, 4, 5, kNo, kNo, 6, 7, kNo, kNo}));
  EXPECT_EQ(layout.extent(), 8);
  EXPECT_EQ(layout.index_near(7), 9);
  EXPECT_TRUE(Layout::packed({3, 2, 2}, {3, 3}).is_dense());
}

TEST(Layout, CountsPast32BitsButNotPast56) {
  const Layout layout({1 << 20, 1 << 20}, {1, 1 << 20});
  EXPECT_EQ(layout.offset_of((1 << 20) - 1), (int64_t{1} << 40) - (1 << 20));
  EXPECT_THROW(element_count({1 << 20, 1 << 20, 1 << 17}), InputError);
}

TEST(Tensor, StoresLogicalOrderInItsLayout) {
  std::array<float, 6> memory{};
  const Tensor tensor(DType::f32, Layout({2, 3}, {1, 2}), memory.data());
  tensor.write(0, Reals{1, 2, 3, 4, 5, 6});
  EXPECT_EQ(memory, (std::array<float, 6>{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(tensor.values(), (Reals{1, 2, 3, 4, 5, 6}));
}

TEST(Tensor, AbsentElementsReadAsZero) {
  const Tensor tensor(DType::f16, Layout::packed({3, 2, 1}, {3, 1}));
  tensor.write(0, Reals{1, 2, 3, 4, 5, 6});
  EXPECT_EQ(tensor.values(), (Reals{1, 2, 3, 0, 5, 0}));
}

TEST(Tensor, AWrittenNanIsNotPoison) {
  for (const DType type : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Tensor tensor(type, Layout({2}));
    std::memset(tensor.memory(), kPoison, 2 * size_of(type));
    tensor.set(0, -std::numeric_limits<double>::quiet_NaN());
    EXPECT_FALSE(tensor.holds_poison(0));
    EXPECT_TRUE(tensor.holds_poison(1));
  }
}

}  // namespace
}  // namespace dnnrepro::test
