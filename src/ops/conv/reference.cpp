#include <array>
#include <cmath>
#include <numeric>

#include "ops/conv/conv.hpp"
#include "ops/sums.hpp"
#include "plan/engine.hpp"

namespace dnnrepro {
namespace {

// Each element of each output is a sum of products of two tensors, over up to four evenly spaced ranges.
struct Terms {
  struct Range {
    int64_t count = 1;
    int64_t left_step = 0;
    int64_t right_step = 0;
  };

  int64_t left = 0;
  int64_t right = 0;
  std::array<Range, 4> ranges{};
};

struct Dot {
  Sum sum;
  double squares = 0;
};

template <class T>
Dot dot_product(const T* left, const T* right, Terms terms) {
  std::iter_swap(std::max_element(terms.ranges.begin(), terms.ranges.end(),
                                  [](auto& a, auto& b) { return a.count < b.count; }),
                 &terms.ranges[3]);
  const auto& [a, b, c, inner] = terms.ranges;
  Dot dot;
  for (int64_t i = 0; i < a.count; ++i) {
    for (int64_t j = 0; j < b.count; ++j) {
      for (int64_t k = 0; k < c.count; ++k) {
        const T* lefts = left + terms.left + i * a.left_step + j * b.left_step + k * c.left_step;
        const T* rights = right + terms.right + i * a.right_step + j * b.right_step + k * c.right_step;
        double sum = 0;
        for (int64_t m = 0; m < inner.count; ++m) {
          const double term = static_cast<double>(lefts[m * inner.left_step]) *
                              static_cast<double>(rights[m * inner.right_step]);
          sum += term;
          dot.sum.magnitudes += std::abs(term);
          dot.squares += term * term;
        }
        dot.sum.total += sum;
        dot.sum.terms += inner.count;
      }
    }
  }
  return dot;
}

// The steps i in [0, count) for which start + i * step lies in [0, size): the first, and how many.
std::pair<int64_t, int64_t> steps_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
  const int64_t first = start >= 0 ? 0 : (step - 1 - start) / step;
  const int64_t end = start >= size ? 0 : std::min(count, (size - 1 - start) / step + 1);
  return {first, std::max<int64_t>(end - first, 0)};
}

bool lists_data(const Case& c) {
  return std::any_of(c.data.begin(), c.data.end(), [](const auto& entry) {
    return entry.second.kind == Data::Kind::values || entry.second.kind == Data::Kind::file;
  });
}

// Generated data is alike throughout, and listed data may hold a NaN anywhere.
double typical_magnitude(const Tensor& tensor, bool listed) {
  Reals sample(listed ? tensor.count() : std::min(tensor.count(), 4 * kBlock));
  tensor.read(0, sample);
  return std::sqrt(std::inner_product(sample.begin(), sample.end(), sample.begin(), 0.0) /
                   static_cast<double>(sample.size()));
}

// The constants of a Winograd transform, and so its errors, grow fast with its tile.
double winograd_growth(int tile) { return tile <= 4 ? 4 : tile <= 6 ? 16 : 2048; }

// Two things that cuDNN's notes leave out: this engine for weight gradients is Winograd's, and 5x5 filters
// get the largest tile whatever the note says.
constexpr int64_t kWinogradWeightEngine = 17;

EngineNotes notes_for(const ConvShape& s, const std::string& name, const Facts& facts) {
  EngineNotes notes(fact(facts, name + ".notes"));
  if (name == "dweight" && contains(fact(facts, "dweight.engine"), kWinogradWeightEngine))
    notes.winograd_tile = 4;
  if (notes.winograd_tile > 0 && Ints(s.weight.begin() + 2, s.weight.end()) == Ints{5, 5})
    notes.winograd_tile = 13;
  return notes;
}

// One output, computed element by element on demand.
class ConvOutput {
 public:
  ConvOutput(const Case& c, const Tensors& inputs, const std::string& name, const Facts* facts)
      : s_(c),
        shape_(name == "y"    ? s_.y
               : name == "dx" ? s_.x
                              : s_.weight),
        terms_of_(name == "y"    ? &ConvOutput::y_terms
                  : name == "dx" ? &ConvOutput::dx_terms
                                 : &ConvOutput::dweight_terms),
        left_(inputs.at(name == "dx" ? "dy" : "x")),
        right_(inputs.at(name == "dweight" ? "dy" : "weight")),
        notes_(notes_for(s_, name, facts != nullptr ? *facts : Facts())),
        overlaps_(name == "dx"),
        repetitive_(is_repetitive(left_) || is_repetitive(right_)),
        typical_norm_(typical_magnitude(left_, lists_data(c)) * typical_magnitude(right_, lists_data(c)) *
                      std::sqrt(terms_per_element())) {}

  double terms_per_element() const { return s_.products() / static_cast<double>(element_count(shape_)); }

  void operator()(int64_t first, std::span<double> values, std::span<double> noise) const {
    Ints at = coordinates_of(first, shape_);
    with_storage_type(left_.type(), [&]<class T>(T) {
      for (size_t k = 0; k < values.size(); ++k) {
        const Dot dot = dot_product(reinterpret_cast<const T*>(left_.memory()),
                                    reinterpret_cast<const T*>(right_.memory()), (this->*terms_of_)(at));
        values[k] = dot.sum.value();
        noise[k] = noise_of(dot);
        for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == shape_[axis];) at[axis] = 0;
      }
    });
  }

 private:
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

  double noise_of(const Dot& dot) const {
    const DType storage = left_.type();
    const DType accumulator = accumulator_of(storage);
    // Kernels multiply the padding's zeros too, so a non-finite input may spread beyond its own terms.
    if (!std::isfinite(typical_norm_))
      return std::isfinite(dot.sum.value()) ? Expected::kUndefined : Expected::kInvariant;
    if (dot.sum.may_overflow(accumulator)) return Expected::kUndefined;
    const double norm = repetitive_ ? dot.sum.magnitudes : std::sqrt(dot.squares) + std::abs(dot.sum.value());
    const bool narrowed = storage == DType::f32 && (notes_.tensor_cores || notes_.converts_inputs);
    // One thread adds all the terms in a row, and the worst of those walks strays twice as far as most.
    double noise = 2 * dot.sum.noise(accumulator, repetitive_);
    // Where two tiles of dx overlap, one's part may already have been stored.
    if (overlaps_) noise += unit_roundoff(storage) * norm / 3;
    if (narrowed) noise += kTf32Roundoff * norm;  // both operands are rounded, or cut off
    // Tensor cores cut each partial sum off instead of rounding it, so their errors pile up.
    if (notes_.tensor_cores)
      noise += unit_roundoff(accumulator) *
               std::min<double>(static_cast<double>(dot.sum.terms), kLongestTensorCoreChain) / 16 * norm;
    if (notes_.reduces_in_storage_type) noise += kNarrowPartialSums * unit_roundoff(storage) * norm;
    // A transform mixes neighbours, so an element's error follows the tensors' scale, not its own terms.
    const double transformed = std::max(norm, typical_norm_);
    if (notes_.fft) noise += kFftGrowth * unit_roundoff(accumulator) * transformed;
    if (notes_.winograd_tile > 0) {
      const double adding = unit_roundoff(accumulator) * (8 + std::sqrt(terms_per_element()));
      const double growth = winograd_growth(notes_.winograd_tile);
      const double storing = narrowed ? kTf32Roundoff : unit_roundoff(storage);
      noise += (growth * adding + std::min(growth, 16.0) * storing) * transformed;
    }
    return noise;
  }

  static constexpr double kLongestTensorCoreChain = 16384;
  static constexpr double kNarrowPartialSums = 2;
  static constexpr double kFftGrowth = 8;

  ConvShape s_;
  Ints shape_;
  Terms (ConvOutput::*terms_of_)(const Ints&) const;
  Tensor left_;
  Tensor right_;
  EngineNotes notes_;
  bool overlaps_;
  bool repetitive_;
  double typical_norm_;
};

}  // namespace

Reference ConvOp::reference(const Case& c, const Tensors& inputs, const Facts* facts) const {
  Reference reference;
  for (const std::string& name : ConvShape(c).outputs) {
    const ConvOutput output(c, inputs, name, facts);
    reference.push_back({name, output, output.terms_per_element() + 40});
    reference.back().holds = [](int64_t, double value, const Tensors&) { return !std::isfinite(value); };
  }
  return reference;
}

}  // namespace dnnrepro
