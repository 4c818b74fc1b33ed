#include "ops/reduce/reduce.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxReduceRank = 16;  // past cuDNN's limit, so that a case can show that limit

bool picks_an_element(const Case& c) {
  return c.is("function", "min") || c.is("function", "max") || c.is("function", "amax");
}

}  // namespace

ReduceShape::ReduceShape(const Case& c)
    : input(c.integers("shape")),
      strides(c.is("strides", "dense") ? dense_strides(input) : c.integers("strides")),
      output(input),
      axes(c.integers("axes")) {
  for (int64_t& axis : axes) {
    if (axis < 0) axis += std::ssize(input);
    output[axis] = 1;
  }
  std::ranges::sort(axes);
  terms = element_count(input) / element_count(output);
}

ReduceOp::ReduceOp()
    : Op("reduce", "cudnnReduceTensor over any axes", {"forward"},
         {
             Param::sizes("shape", "the sizes of x", 1, kMaxReduceRank),
             Param::integers("axes", "the axes to reduce; negative ones count from the end",
                             -int64_t{kMaxReduceRank}, kMaxReduceRank - 1)
                 .naming(),
             Param::choice("function", "what is computed", words_of(kReductions))
                 .also_spelled({{"add", "sum"},
                                {"avg", "mean"},
                                {"average", "mean"},
                                {"mul", "prod"},
                                {"product", "prod"},
                                {"l1", "norm1"},
                                {"l2", "norm2"}}),
             Param::flag("indices", "also asks where each extreme is", false),
             Param::choice("nan", "whether min, max and amax pass a NaN on", words_of(kNanOptions)),
             Param::integers("strides", "the strides of x, in elements", 0).naming().or_words({"dense"}),
             Param::real("alpha", "scales the result", 1),
             Param::real("beta", "scales the output's earlier content, `y0`, which is added", 0),
             Param::flag("pad_rank", "pads the shape to four dimensions with trailing ones", true),
         }) {}

void ReduceOp::validate(const Case& c) const {
  const auto rank = std::ssize(c.integers("shape"));
  for (const int64_t axis : c.integers("axes")) {
    if (axis < -rank || axis >= rank)
      reject_key("axes", "{} is out of range: the shape has {}", axis, counted(rank, "dimension"));
  }
  if (!c.is("strides", "dense") && std::ssize(c.integers("strides")) != rank)
    reject_key("strides", "needs one number for each of the {}", counted(rank, "dimension"));
  const Ints axes = ReduceShape(c).axes;
  if (const auto twice = std::ranges::adjacent_find(axes); twice != axes.end())
    reject_key("axes", "axis {} is named twice", *twice);
  if (c.flag("indices") && !picks_an_element(c)) reject_key("indices", "only min, max and amax have them");
}

std::vector<TensorSpec> ReduceOp::tensors(const Case& c) const {
  const ReduceShape s(c);
  const bool blends = c.real("beta") != 0;
  std::vector specs{input_spec("x", c.dtype(), Layout(s.input, s.strides))};
  if (blends) specs.push_back(input_spec("y0", c.dtype(), Layout(s.output)));
  specs.push_back(output_spec("y", c.dtype(), Layout(s.output), blends ? "y0" : ""));
  if (c.flag("indices")) specs.push_back(output_spec("indices", DType::i32, Layout(s.output)));
  return specs;
}

Work ReduceOp::work(const Case& c) const {
  const ReduceShape s(c);
  return {0, 10 * static_cast<double>(element_count(s.input)),
          176 * static_cast<double>(element_count(s.output))};
}

TorchBody ReduceOp::torch(const Case& /*c*/) const {
  return {.obstacle = "PyTorch reduces with its own kernels and never calls cudnnReduceTensor"};
}

Misuse ReduceOp::misuse(const Case& c) const {
  if (!c.flag("pad_rank") && c.integers("shape").size() < 3)
    return {"a tensor descriptor needs at least three dimensions; pad the shape with ones"};
  if (c.flag("indices") && c.is("function", "amax"))
    return {"cudnnReduceTensor gives indices for min and max only"};
  return Op::misuse(c);
}

void ReduceOp::repair(Case& c) const {
  const Ints shape = c.integers("shape");
  const auto rank = std::ssize(shape);
  Ints axes;
  for (const int64_t axis : c.integers("axes")) {
    const int64_t within = axis < 0 ? (axis % rank + rank) % rank : std::min(axis, rank - 1);
    if (!contains(axes, within)) axes.push_back(within);
  }
  std::ranges::sort(axes);
  c.params["axes"] = axes;
  if (!picks_an_element(c)) c.params.erase("indices");
  if (c.is("strides", "dense")) return;
  Ints strides = padded_with_ones(c.integers("strides"), rank);
  strides.resize(rank);
  c.params["strides"] = without_overlap(shape, strides);
}

}  // namespace dnnrepro
