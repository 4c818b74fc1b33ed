#include <vector>

#include "ops/grid_sample/grid_sample.hpp"

namespace dnnrepro {
namespace {

// In the canonical form of `output`, so that stating the default changes nothing.
Value sampled_image_size(const Case& c) {
  const Ints shape = c.integers("shape");
  return shape[2] == shape[3] ? Value(shape[2]) : Value(Ints{shape[2], shape[3]});
}

}  // namespace

GridSampleParams::GridSampleParams(const Case& c) : ImageParams(c), x(c.integers("shape")) {
  const Ints output = c.integers("output", 2);
  y = {x[0], x[1], output.front(), output.back()};
  grid = {x[0], output.front(), output.back(), 2};
}

GridSampleOp::GridSampleOp()
    : Op("grid_sample", "bilinear sampling of images at the points of a grid", {"backward", "forward"},
         {
             Param::sizes("shape", "N, C, H and W of the images", 4, 4),
             Param::sizes("output", "the grid's height and width, or one number for both; by default H and W",
                          1, 2)
                 .broadcasting()
                 .derived_by(sampled_image_size),
             Param::choice("layout", "how x and y lie in memory", {"nchw", "nhwc"}),
         }) {}

std::vector<TensorSpec> GridSampleOp::tensors(const Case& c) const {
  const GridSampleParams p(c);
  std::vector<TensorSpec> specs = p.x_and_y(p.dense_layout(p.x), p.dense_layout(p.y));
  specs.insert(specs.begin() + 1, input_spec("grid", p.dtype, Layout(p.grid), Data::uniform(-1, 1)));
  if (p.backward) specs.push_back(output_spec("dgrid", p.dtype, Layout(p.grid)));
  return specs;
}

Work GridSampleOp::work(const Case& c) const {
  const GridSampleParams p(c);
  const auto elements = static_cast<double>(element_count(p.x) + element_count(p.y) + element_count(p.grid));
  const auto points = static_cast<double>(element_count(p.grid)) / 2;
  return {0, 300 * elements, 48 * elements + 400 * points};
}

// The backward call adds to dx atomically, in no fixed order.
bool GridSampleOp::deterministic(const Case& c, const Readbacks& /*readbacks*/) const {
  return !GridSampleParams(c).backward;
}

}  // namespace dnnrepro
