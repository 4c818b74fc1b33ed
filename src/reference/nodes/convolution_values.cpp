#include "reference/nodes/convolution.hpp"

#include <numeric>

#include "reference/nodes/dot_product.hpp"
#include "reference/numeric/engine_noise.hpp"

namespace dnnrepro {
namespace {

// The steps i in [0, count) for which start + i * step lies in [0, size): the first, and how many.
std::pair<int64_t, int64_t> steps_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
  const int64_t first = start >= 0 ? 0 : (step - 1 - start) / step;
  const int64_t end = start >= size ? 0 : std::min(count, (size - 1 - start) / step + 1);
  return {first, std::max<int64_t>(end - first, 0)};
}

Tensor widened(const Tensor& tensor) {
  Tensor wide(DType::f64, Layout(tensor.shape()));
  wide.write(0, tensor.values());
  return wide;
}

// The root mean square of a computed operand's errors, over that of its values.
double relative_error(const WholeTensor& operand) {
  if (!operand.variances) return 0;
  const Reals values = operand.values.values();
  const Reals variances = operand.variances->values();
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return squares > 0 ? std::sqrt(std::reduce(variances.begin(), variances.end()) / squares) : 0;
}

struct Geometry {
  explicit Geometry(const NodeContext& context)
      : x(context[context.node.has("x") ? "x" : "out"].shape),
        weight(context[context.node.has("weight") ? "weight" : "out"].shape),
        y(context[context.node.has("dy") ? "dy" : "out"].shape),
        stride(context.node.per_axis("stride", x.size() - 2)),
        padding(context.node.per_axis("padding", x.size() - 2)),
        dilation(context.node.per_axis("dilation", x.size() - 2)),
        groups(x[1] / weight[1]) {}

  Ints x, weight, y, stride, padding, dilation;
  int64_t groups;
};

// Any of the three convolutions, element by element.
class Convolution : public Computation {
 public:
  Convolution(const NodeContext& context, const WholeTensor& left, const WholeTensor& right)
      : s_(context),
        kind_(context.node.kind->name),
        shape_(context["out"].shape),
        terms_of_(kind_ == "conv"      ? &Convolution::y_terms
                  : kind_ == "conv_dx" ? &Convolution::dx_terms
                                       : &Convolution::dweight_terms),
        flipped_(context.node.word("mode") == "flipped"),
        alpha_(context.node.real("alpha")),
        accumulator_(context.node.compute_type()),
        left_(operand(left.values, right.values)),
        right_(operand(right.values, left.values)),
        finite_((!left.may_be_infinite || is_all_finite(left_)) &&
                (!right.may_be_infinite || is_all_finite(right_))),
        overflows_f16_(narrows_to_f16(context.engine, storage_type(context)) &&
                       !(is_all_within(left_, largest_finite(DType::f16)) &&
                         is_all_within(right_, largest_finite(DType::f16)))),
        inherited_(std::hypot(relative_error(left), relative_error(right))),
        noise_(problem(context), context.engine, Texture(left_), Texture(right_)) {
    const Strings inputs = context.node.inputs();
    // A computed operand is narrowed to the other's type on its way to the tensor cores.
    if (context.graph[inputs[0]].type != context.graph[inputs[1]].type)
      inherited_ += kTypicalRounding * unit_roundoff(storage_type(context));
    if (flipped_ && kind_ != "conv_dweight") right_ = mirrored(right_);
    if (repacking_pays()) {
      left_ = repacked(left_, kind_ == "conv_dweight" ? 0 : 1);
      right_ = repacked(right_, kind_ == "conv" ? 1 : 0);
    }
  }

  // Scattered reads make a term cost up to 20 times what a matrix product's does.
  double cost(const Box& box) const override {
    return 20 * (terms_per_element() + 40) * static_cast<double>(box.count());
  }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool noisy) const override {
    Tile out{box.shape, Scratch(box.count()), noisy ? Scratch(box.count()) : Scratch()};
    Ints at = box.first;
    for (int64_t i = 0; i < out.count(); ++i) {
      const Sum dot = dot_product(
          left_, right_,
          flipped_ && kind_ == "conv_dweight" ? dweight_terms(mirrored(at, shape_)) : (this->*terms_of_)(at));
      out.values[i] = alpha_ * dot.value();
      if (noisy) out.variances[i] = std::pow(alpha_ * noise_of(dot), 2);
      for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == box.first[axis] + box.shape[axis];)
        at[axis] = box.first[axis];
    }
    return out;
  }

 private:
  static Tensor operand(const Tensor& own, const Tensor& other) {
    const bool is_ragged = own.layout().is_ragged() || other.layout().is_ragged();
    return own.type() == other.type() && !is_ragged ? own : widened(own);
  }

  static Ints mirrored(Ints at, const Ints& shape) {
    for (size_t axis = 2; axis < at.size(); ++axis) at[axis] = shape[axis] - 1 - at[axis];
    return at;
  }

  static Tensor mirrored(const Tensor& weight) {
    Reals values = weight.values();
    const int64_t taps = weight.count() / weight.shape()[0] / weight.shape()[1];
    for (auto filter = values.begin(); filter != values.end(); filter += taps)
      std::reverse(filter, filter + taps);
    Tensor result(weight.type(), Layout(weight.shape()));
    result.write(0, values);
    return result;
  }

  static DType storage_type(const NodeContext& context) {
    const Strings inputs = context.node.inputs();
    return std::ranges::max(context.graph[inputs[0]].type, context.graph[inputs[1]].type, {}, unit_roundoff);
  }

  double terms_per_element() const {
    const int64_t per_output = element_count(s_.weight) / s_.weight[0];
    return static_cast<double>(element_count(s_.y)) * static_cast<double>(per_output) /
           static_cast<double>(element_count(shape_));
  }

  // It puts the channels, the filters or the samples that are summed over side by side. A group with few of
  // the first two has its terms nearer as they are.
  bool repacking_pays() const {
    const bool fits_f32 = left_.type() == DType::f32 || size_of(left_.type()) <= 2;
    const int64_t in_a_group = kind_ == "conv" ? s_.weight[1] : filters_per_group();
    return fits_f32 && std::max(left_.count(), right_.count()) <= kMostRepackedElements &&
           terms_per_element() >= 32 && (s_.groups == 1 || in_a_group >= 8 || kind_ == "conv_dweight");
  }

  const Ints& left_strides() const { return left_.layout().strides(); }
  const Ints& right_strides() const { return right_.layout().strides(); }
  int64_t filters_per_group() const { return s_.weight[0] / s_.groups; }

  // x times weight, over the group's channels and the taps.
  Terms y_terms(const Ints& at) const {
    const int64_t channel = at[1] / filters_per_group() * s_.weight[1];
    Terms t{at[0] * left_strides()[0] + channel * left_strides()[1],
            at[1] * right_strides()[0],
            {{{s_.weight[1], left_strides()[1], right_strides()[1]}}}};
    for (size_t axis = 2; axis < at.size(); ++axis)
      slide(t, axis, at[axis] * s_.stride[axis - 2], s_.dilation[axis - 2], s_.weight[axis]);
    return t;
  }

  // x times dy, over the batch and the output's positions.
  Terms dweight_terms(const Ints& at) const {
    const int64_t channel = at[0] / filters_per_group() * s_.weight[1] + at[1];
    Terms t{channel * left_strides()[1],
            at[0] * right_strides()[1],
            {{{s_.x[0], left_strides()[0], right_strides()[0]}}}};
    for (size_t axis = 2; axis < at.size(); ++axis)
      slide(t, axis, at[axis] * s_.dilation[axis - 2], s_.stride[axis - 2], s_.y[axis]);
    return t;
  }

  void slide(Terms& t, size_t axis, int64_t padded_start, int64_t step, int64_t count) const {
    const int64_t start = padded_start - s_.padding[axis - 2];
    const auto [first, inside] = steps_inside(start, step, count, s_.x[axis]);
    t.left += (start + first * step) * left_strides()[axis];
    t.right += first * right_strides()[axis];
    t.ranges[axis - 1] = {inside, step * left_strides()[axis], right_strides()[axis]};
  }

  // dy times weight, over the group's filters and the taps that met this element.
  Terms dx_terms(const Ints& at) const {
    const int64_t filter = at[1] / s_.weight[1] * filters_per_group();
    Terms t{at[0] * left_strides()[0] + filter * left_strides()[1],
            filter * right_strides()[0] + at[1] % s_.weight[1] * right_strides()[1],
            {{{filters_per_group(), left_strides()[1], right_strides()[0]}}}};
    for (size_t axis = 2; axis < at.size(); ++axis) {
      const int64_t stride = s_.stride[axis - 2];
      const int64_t dilation = s_.dilation[axis - 2];
      const int64_t common = std::gcd(stride, dilation);
      Terms::Range& range = t.ranges[axis - 1] = {0, -dilation / common * left_strides()[axis],
                                                  stride / common * right_strides()[axis]};
      for (int64_t tap = 0; tap < s_.weight[axis]; ++tap) {
        const int64_t reach = at[axis] + s_.padding[axis - 2] - tap * dilation;
        if (reach < 0 || reach % stride != 0 || reach / stride >= s_.y[axis] || range.count++ > 0) continue;
        t.left += reach / stride * left_strides()[axis];
        t.right += tap * right_strides()[axis];
      }
    }
    return t;
  }

  // Narrow sums are stored after each sample of the batch, or else after each of the filter's taps.
  ProductNoise::Problem problem(const NodeContext& context) const {
    const Ints kernel(s_.weight.begin() + 2, s_.weight.end());
    const bool of_weights = kind_ == "conv_dweight";
    const bool of_input = kind_ == "conv_dx";
    return {.storage = storage_type(context),
            .accumulator = accumulator_,
            .terms = terms_per_element(),
            .kernel = kernel,
            .positions = element_count(s_.x) / s_.x[0] / s_.x[1],
            .images = static_cast<double>(of_weights ? s_.x[0]
                                          : of_input ? filters_per_group()
                                                     : s_.weight[1]),
            .partial_sums = of_weights ? s_.x[0] : element_count(kernel),
            .tiles_overlap = of_input,
            .suits_winograd = element_count(kernel) > 1 && std::ranges::max(s_.stride) == 1 &&
                              std::ranges::max(s_.dilation) == 1,
            .parts = context.type_of_parts({storage_type(context), context["out"].type})};
  }

  double noise_of(const Sum& dot) const {
    if (overflows_f16_) return INFINITY;
    // Kernels multiply the padding's zeros too, so a non-finite input may spread beyond its own terms.
    if (!finite_) return std::isfinite(dot.value()) ? INFINITY : 0;
    if (noise_.may_overflow(dot)) return INFINITY;
    return (is_real(accumulator_) ? noise_(dot) : 0) +
           inherited_ * (dot.norm() + kSharedError * std::abs(dot.value()));
  }

  Geometry s_;
  std::string kind_;
  Ints shape_;
  Terms (Convolution::*terms_of_)(const Ints&) const;
  bool flipped_;
  double alpha_;
  DType accumulator_;
  Tensor left_;
  Tensor right_;
  bool finite_;
  bool overflows_f16_;
  double inherited_;
  ProductNoise noise_;
};

}  // namespace

MadeComputation convolution_computation(const NodeContext& context) {
  const Strings inputs = context.node.inputs();
  return std::make_unique<Convolution>(context, context.whole(inputs[0]), context.whole(inputs[1]));
}

}  // namespace dnnrepro
