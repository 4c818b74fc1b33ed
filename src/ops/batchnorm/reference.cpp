#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "ops/batchnorm/batchnorm.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

using Block = std::array<double, kBlock>;

// In persistent mode, each block of threads adds its share of a statistic as an integer count of 2^-23. Only
// the calls that take a workspace have another kernel, for NHWC.
constexpr double kFixedPointNoise = 0x1p-22;
// All of those blocks run at once, and no GPU has room for many more.
constexpr double kMostBlocks = 1024;
constexpr double kLeastInABlock = 512;

struct Noisy {
  double value = 0;
  double noise = 0;
};

// One feature's parameters and statistics, and the formulas for its elements.
struct Feature {
  double roundoff = 0;  // the typical error of one operation, which is 0.6 of the largest
  double scale = 0;
  double bias = 0;
  Noisy mean, variance, inv_std, dbias, dscale;
  double inv_std_error = 0;  // relative
  double share = 0;          // 1 over the number of elements
  bool defined = true;       // false where the accumulator could overflow, or the variance is all noise

  Noisy normalised(double x) const {
    const double value = (x - mean.value) * inv_std.value;
    // A kernel may scale x and the mean apart, and subtract afterwards.
    return {value, inv_std.value * (mean.noise + roundoff * (std::abs(x) + std::abs(mean.value))) +
                       std::abs(value) * inv_std_error};
  }
  Noisy y(double x, double z) const {
    const Noisy n = normalised(x);
    return {scale * n.value + bias + z,
            std::abs(scale) * n.noise + roundoff * (std::abs(bias) + std::abs(z))};
  }
  Noisy dx(double x, Noisy dy) const {
    const Noisy n = normalised(x);
    const double gain = scale * inv_std.value;
    const double shift = dbias.value * share;
    const double tilt = dscale.value * share;
    const double value = gain * (dy.value - shift - n.value * tilt);
    const double rounding = roundoff * (std::abs(dy.value) + std::abs(shift) + std::abs(n.value * tilt));
    const double inherited =
        dy.noise + (dbias.noise + std::abs(n.value) * dscale.noise) * share + std::abs(tilt) * n.noise;
    return {value, std::abs(gain) * (rounding + inherited) + std::abs(value) * inv_std_error};
  }
};

class Normaliser {
 public:
  Normaliser(const Case& c, Tensors inputs, bool wide) : case_(c), inputs_(std::move(inputs)), wide_(wide) {
    Ints order = counting_up(std::ssize(shape_.shape) - 1, 1);
    order.insert(order.begin() + std::ssize(shape_.parameter_shape), 0);
    for (const char* name : {"x", "z", "dy"}) {
      if (inputs_.contains(name)) by_feature_.emplace(name, inputs_.at(name).permuted(order));
    }
    parallel_each(shape_.features, grain_for(8 * members() + 500),
                  [&](int64_t index) { features_[index] = measure(index); });
  }

  int64_t members() const { return shape_.batch * shape_.positions; }

  // `formula` gives an element from its feature, x, z and dy.
  template <class Formula>
  void fill(int64_t first, std::span<double> values, std::span<double> noise, bool uses_dy,
            Formula formula) const {
    const double unless_finite = noise_unless_finite();
    Block x, z{}, dy{};  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t done = 0; done < std::ssize(values); done += kBlock) {
      const int64_t length = std::min(kBlock, std::ssize(values) - done);
      read(inputs_, "x", first + done, x, length);
      read(inputs_, "z", first + done, z, length);
      if (uses_dy) read(inputs_, "dy", first + done, dy, length);
      for (int64_t k = 0; k < length;) {
        const int64_t index = first + done + k;
        const Feature f = features_[index / shape_.positions % shape_.features];
        const int64_t end = std::min(length, k + shape_.positions - index % shape_.positions);
        for (int64_t j = k; j < end; ++j) {  // noise_of(), in a form that vectorises
          const Noisy element = formula(f, x[j], z[j], dy[j]);
          values[done + j] = element.value;
          noise[done + j] = std::abs(element.value) <= DBL_MAX ? element.noise : unless_finite;
        }
        if (!f.defined) std::fill_n(&noise[done + k], end - k, Expected::kUnknowable);
        k = end;
      }
    }
  }

  template <class Formula>
  Expected per_feature(const char* name, Formula formula) const {
    Reals values;
    Reals noise;
    for (int64_t index = 0; index < shape_.features; ++index) {
      const Noisy element = formula(features_[index], index);
      values.push_back(element.value);
      noise.push_back(element.noise < 0 ? element.noise : noise_of(features_[index], element));
    }
    return Expected::stored(name, std::move(values), std::move(noise));
  }

  Noisy activated(const Feature& f, double x, double z) const {
    const Noisy y = f.y(x, z);
    return {rectified_ && y.value < 0 ? 0 : y.value, y.noise};
  }

  // dy behind the ReLU. Where y is within noise of zero, either side is right.
  Noisy gated(const Feature& f, double x, double z, double dy) const {
    if (!rectified_) return {dy, 0};
    const Noisy y = f.y(x, z);
    return {y.value > 0 ? dy : 0, std::abs(y.value) < 8 * y.noise + tiniest_output_ ? std::abs(dy) : 0};
  }

 private:
  static void read(const Tensors& tensors, const char* name, int64_t first, Block& block, int64_t length) {
    if (const auto found = tensors.find(name); found != tensors.end())
      found->second.read(first, {block.data(), static_cast<size_t>(length)});
  }

  // Whether a statistic of infinite data is infinite or NaN depends on the formula, so either is taken.
  double noise_unless_finite() const {
    return !training_ ? 0 : rectified_ ? Expected::kUnknowable : Expected::kInvariant;
  }

  double noise_of(const Feature& f, Noisy element) const {
    return !f.defined                           ? Expected::kUnknowable
           : std::abs(element.value) <= DBL_MAX ? element.noise
                                                : noise_unless_finite();
  }

  // Where one thread adds many terms in a row, the worst of those walks strays twice as far as most.
  double noise_of(const Sum& sum) const {
    return sum.noise(accumulator_, longest_chain_) *
               (longest_chain_ >= static_cast<double>(std::max<int64_t>(members(), 256)) ? 2 : 1) +
           // The statistics are stored in the accumulator's type, so their parts may be no narrower.
           (wide_ ? sum.noise_of_parts(accumulator_) : 0);
  }

  template <class Visit>
  void each_block(int64_t feature, Visit visit) const {
    Block x;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t done = 0; done < members(); done += kBlock) {
      const int64_t length = std::min(kBlock, members() - done);
      read(by_feature_, "x", feature * members() + done, x, length);
      visit(feature * members() + done, std::span<double>(x.data(), length));
    }
  }

  Feature measure(int64_t index) const {
    Feature f;
    f.roundoff = 0.6 * unit_roundoff(accumulator_);
    f.scale = inputs_.at("scale").at(index);
    f.bias = inputs_.at("bias").at(index);
    f.share = 1 / static_cast<double>(members());
    if (training_) {
      measure_statistics(index, f);
    } else {
      f.mean.value = inputs_.at("running_mean").at(index);
      f.variance.value = inputs_.at("running_var").at(index);
    }
    const double padded = f.variance.value + epsilon_;
    f.inv_std_error = f.variance.noise / padded / 2 + f.roundoff;
    f.inv_std = {1 / std::sqrt(padded), f.inv_std_error / std::sqrt(padded)};
    if (std::abs(padded) < 8 * f.variance.noise + smallest_normal(accumulator_)) f.defined = false;
    if (rectified_ && !std::isfinite(padded + f.scale + f.bias)) f.defined = false;
    if (by_feature_.contains("dy")) measure_gradients(index, f);
    return f;
  }

  void measure_statistics(int64_t index, Feature& f) const {
    Sum sum;
    each_block(index, [&](int64_t, std::span<double> x) { sum.add(x); });
    const double mean = sum.value() * f.share;
    f.mean = {mean, noise_of(sum) * f.share};
    Sum squares;
    each_block(index, [&](int64_t, std::span<double> x) {
      for (double& value : x) value = (value - mean) * (value - mean);
      squares.add(x);
    });
    const double variance = squares.value() * f.share;
    // A running mean is off by about its own rounding as each deviation is taken from it.
    const double centring =
        2 * std::sqrt(variance) * f.roundoff * std::abs(mean) + f.mean.noise * f.mean.noise;
    f.variance = {variance, noise_of(squares) * f.share + centring + f.roundoff * variance};
    f.mean.noise += fixed_point_noise_;
    f.variance.noise += fixed_point_noise_;
    f.defined = !std::isfinite(mean) || (variance + mean * mean) / f.share < largest_finite(accumulator_) / 4;
  }

  void measure_gradients(int64_t index, Feature& f) const {
    Sum plain;
    Sum weighted;
    Noisy undecided;  // what the elements on the ReLU's edge could add to each
    Block z{}, dy{};
    each_block(index, [&](int64_t first, std::span<double> x) {
      read(by_feature_, "z", first, z, std::ssize(x));
      read(by_feature_, "dy", first, dy, std::ssize(x));
      for (size_t k = 0; rectified_ && k < x.size(); ++k) {
        const Noisy passed = gated(f, x[k], z[k], dy[k]);
        dy[k] = passed.value;
        undecided = {undecided.value + passed.noise,
                     undecided.noise + passed.noise * std::abs(x[k] - f.mean.value)};
      }
      for (size_t k = 0; k < x.size(); ++k) x[k] = dy[k] * (x[k] - f.mean.value);
      plain.add({dy.data(), x.size()});
      weighted.add(x);
    });
    f.dbias = {plain.value(), noise_of(plain) + undecided.value};
    // Taking the mean from x rounds alike for all x of one exponent, so with dy of one sign it adds up.
    const double shared =
        plain.magnitudes > 0 ? weighted.magnitudes * std::abs(plain.value()) / plain.magnitudes / 3 : 0;
    const double centring = std::abs(plain.value()) * f.mean.noise + f.roundoff * shared +
                            f.roundoff * std::abs(f.mean.value) * plain.magnitudes / 2;
    const double dscale = weighted.value() * f.inv_std.value;
    f.dscale = {dscale, f.inv_std.value * (noise_of(weighted) + centring + undecided.noise) +
                            std::abs(dscale) * f.inv_std_error};
    if (plain.may_overflow(accumulator_) || weighted.may_overflow(accumulator_)) f.defined = false;
  }

  // A long feature may be split among many blocks, each of which rounds its share.
  double fixed_point_noise() const {
    const bool has_other_kernel =
        case_.is("api", "ex") && shape_.channels_last && shape_.positions > 1 && shape_.features > 1;
    if (!case_.is("mode", "persistent") || accumulator_ != DType::f32 || has_other_kernel) return 0;
    const double blocks = std::clamp(static_cast<double>(members()) / kLeastInABlock, 1.0, kMostBlocks);
    return kFixedPointNoise * (wide_ ? std::sqrt(blocks) : 1);
  }

  Case case_;
  Tensors inputs_;
  bool wide_;
  BatchNormShape shape_{case_};
  Tensors by_feature_;  // views in which each feature's elements are consecutive
  DType accumulator_ = accumulator_of(shape_.dtype);
  double tiniest_output_ = smallest_step(shape_.dtype);
  double epsilon_ = case_.real("epsilon");
  bool training_ = !case_.is("pass", "inference");
  bool rectified_ = !case_.is("fuse", "none");
  double fixed_point_noise_ = fixed_point_noise();
  // cuDNN may leave a whole feature to one warp, or to one thread where each position is a feature.
  double longest_chain_ =
      std::max(16.0, static_cast<double>(members()) / (case_.is("mode", "per_activation") ? 1 : 32));
  std::vector<Feature> features_ = std::vector<Feature>(shape_.features);
};

template <class Formula>
DNNREPRO_VECTORISED __attribute__((flatten)) void fill_elements(const Normaliser& n, int64_t first,
                                                                std::span<double> values,
                                                                std::span<double> noise, bool uses_dy,
                                                                Formula formula) {
  n.fill(first, values, noise, uses_dy, formula);
}

Reference batch_norm_reference(const Case& c, const Tensors& inputs, bool wide) {
  const auto normaliser = std::make_shared<const Normaliser>(c, inputs, wide);
  const Normaliser& n = *normaliser;
  Reference reference;
  const auto add_elementwise = [&](const char* name, bool uses_dy, auto formula) {
    reference.push_back({name, [normaliser, uses_dy, formula](int64_t first, std::span<double> values,
                                                              std::span<double> noise) {
                           fill_elements(*normaliser, first, values, noise, uses_dy, formula);
                         }});
  };
  // Without the ReLU's branches, the loops vectorise.
  const bool plain = c.is("fuse", "none");
  if (plain) {
    add_elementwise("y", false, [](const Feature& f, double x, double z, double) { return f.y(x, z); });
  } else {
    add_elementwise("y", false,
                    [&n](const Feature& f, double x, double z, double) { return n.activated(f, x, z); });
  }
  if (c.is("pass", "inference")) return reference;

  const double momentum = c.real("momentum");
  const auto blended = [&](const char* name, const Feature& f, int64_t index, Noisy fresh) {
    const double old = inputs.at(name).at(index);
    return Noisy{(1 - momentum) * old + momentum * fresh.value,
                 momentum * fresh.noise + f.roundoff * (std::abs(old) + momentum * std::abs(fresh.value))};
  };
  reference.push_back(n.per_feature("new_running_mean", [&](const Feature& f, int64_t i) {
    return blended("running_mean", f, i, f.mean);
  }));
  reference.push_back(n.per_feature("new_running_var", [&](const Feature& f, int64_t i) {
    if (n.members() == 1) return Noisy{NAN, Expected::kUndefined};  // one element has no unbiased variance
    return blended("running_var", f, i, {f.variance.value / (1 - f.share), f.variance.noise / (1 - f.share)});
  }));
  reference.push_back(n.per_feature("saved_mean", [](const Feature& f, int64_t) { return f.mean; }));
  reference.push_back(n.per_feature("saved_inv_std", [](const Feature& f, int64_t) { return f.inv_std; }));
  if (c.is("pass", "backward")) {
    if (plain) {
      add_elementwise("dx", true, [](const Feature& f, double x, double, double dy) {
        return f.dx(x, {dy, 0});
      });
    } else {
      add_elementwise("dx", true, [&n](const Feature& f, double x, double z, double dy) {
        return f.dx(x, n.gated(f, x, z, dy));
      });
    }
    if (inputs.contains("z"))
      add_elementwise("dz", true,
                      [&n](const Feature& f, double x, double z, double dy) { return n.gated(f, x, z, dy); });
    reference.push_back(n.per_feature("dscale", [](const Feature& f, int64_t) { return f.dscale; }));
    reference.push_back(n.per_feature("dbias", [](const Feature& f, int64_t) { return f.dbias; }));
  }
  for (Expected& expected : reference)
    expected.holds = [](int64_t, double value, const Tensors&) { return !std::isfinite(value); };
  return reference;
}

}  // namespace

Reference BatchNormOp::reference(const Case& c, const Tensors& inputs, const Readbacks* /*readbacks*/) const {
  return batch_norm_reference(c, inputs, false);
}

Reference BatchNormOp::wide_reference(const Case& c, const Tensors& inputs) const {
  return batch_norm_reference(c, inputs, true);
}

ExactData BatchNormOp::exact_data(const Case& c, const std::string& /*output*/) const {
  const BatchNormShape s(c);
  const Data signs =
      Data::sparse(sparseness_for_exact_sums(static_cast<double>(s.batch * s.positions), DType::f32));
  ExactData exact{{{"x", signs}}};
  if (c.is("pass", "backward")) exact.data["dy"] = signs;
  return exact;
}

}  // namespace dnnrepro
