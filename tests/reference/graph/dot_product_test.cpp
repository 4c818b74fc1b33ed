#include "reference/nodes/dot_product.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/hash.hpp"

namespace dnnrepro {
namespace {

// Small integers, so that every order of adding gives the same bits.
Tensor integers(DType type, const Ints& shape, Random& random) {
  const Tensor tensor(type, Layout(shape));
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, static_cast<double>(random.between(-9, 9)));
  return tensor;
}

TEST(DotProduct, TakesEachTermOnceHoweverTheyLie) {
  Random random(1);
  const Tensor left = integers(DType::f32, {20000}, random);
  const Tensor right = integers(DType::f32, {20000}, random);
  for (int trial = 0; trial < 300; ++trial) {
    Terms terms{random.between(0, 9), random.between(0, 9)};
    int64_t side_by_side = 1;
    for (Terms::Range& range : terms.ranges) {
      range = {random.pick(Ints{0, 1, 1, 2, 3, 4, 8, 9}), side_by_side * random.pick(Ints{1, 1, 1, 2}),
               side_by_side};
      side_by_side *= std::max<int64_t>(range.count, 1);
    }
    std::swap(terms.ranges[random.between(0, 3)], terms.ranges[random.between(0, 3)]);
    const auto& [a, b, c, d] = terms.ranges;
    Reals products;
    for (int64_t i = 0; i < a.count * b.count * c.count * d.count; ++i) {
      const Ints at = coordinates_of(i, {a.count, b.count, c.count, d.count});
      const auto place = [&](int64_t first, int64_t Terms::Range::*step) {
        for (size_t axis = 0; axis < 4; ++axis) first += at[axis] * terms.ranges[axis].*step;
        return first;
      };
      products.push_back(left.at(place(terms.left, &Terms::Range::left_step)) *
                         right.at(place(terms.right, &Terms::Range::right_step)));
    }
    Sum plain;
    plain.add(products);
    const Sum dot = dot_product(left, right, terms);
    ASSERT_EQ(std::tuple(dot.value(), dot.magnitudes, dot.squares, dot.terms),
              std::tuple(plain.value(), plain.magnitudes, plain.squares, plain.terms))
        << trial;
  }
}

TEST(DotProduct, RepackingMovesValuesAndChangesNone) {
  Random random(2);
  const Tensor tensor = integers(DType::bf16, {2, 3, 4, 5}, random);
  EXPECT_EQ(repacked(tensor, 0).values(), tensor.values());
  EXPECT_EQ(repacked(tensor, 1).values(), tensor.values());
  EXPECT_EQ(repacked(tensor, 0).layout().strides(), (Ints{1, 40, 10, 2}));
  EXPECT_EQ(repacked(tensor, 1).layout().strides(), (Ints{60, 1, 15, 3}));
}

}  // namespace
}  // namespace dnnrepro
