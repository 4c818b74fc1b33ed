#include <cmath>

#include "base/hash.hpp"
#include "ops/rnn/dropout.hpp"
#include "ops/rnn/network.hpp"
#include "ops/rnn/rounding.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

using Outputs = std::map<std::string, Reals>;

constexpr int kCornerTrials = 8;

// Which arithmetic the noise is that of.
enum class Noise { none, usual, any_legitimate };

// How far the runs with rounding moved one output from the exact run.
struct Deviation {
  double squares = 0;
  double count = 0;
  double most = 0;
  Reals corner_squares{};  // for each element, summed over kCornerTrials; empty if no corner is unsettled

  void add(double distance) {
    if (distance == 0 || !std::isfinite(distance)) return;
    squares += distance * distance;
    most = std::max(most, distance);
    ++count;
  }
  double typical() const {
    return count == 0 ? 0 : std::max(std::sqrt(squares / count), most / std::sqrt(count));
  }
  // With 8 floors, an element may then err by about six times what one trial moves it.
  double from_corners(size_t index) const { return 0.75 * std::sqrt(corner_squares[index] / kCornerTrials); }
};

using Deviations = std::map<std::string, Deviation>;

// Whether an output's element follows from a gate that may flip.
bool follows_flip(const Survey& survey, const Ints& shape, int64_t index) {
  const std::set<int64_t>& sequences = survey.flipping_sequences();
  // Sequences and states have the batch as the second of three axes. A weight's gradient sums over it.
  return !sequences.empty() && (shape.size() != 3 || sequences.contains(index / shape[2] % shape[1]));
}

// One run samples the errors of many alike units well. Supplied data can saturate all but a few units, or
// give them all one error, and a small network has few to begin with.
int64_t rounding_trials(const Case& c, const RnnShape& s) {
  // Sparse data saturates nothing, and comes in many turns.
  const bool sparse = !c.data.empty() && std::ranges::all_of(c.data, [](const auto& given) {
    return given.second.kind == Data::Kind::sparse;
  });
  const int64_t affordable = op_of(c).work(c).reference_steps < 1e8 ? 16 : 4;
  // However large the batch, a bias's gradient has one element for each gate.
  const int64_t wanted = std::max(256 / (s.batch * s.output), s.backward ? 32 / (s.gates * s.hidden) : 0);
  return c.data.empty() || sparse ? std::clamp<int64_t>(wanted, sparse ? 4 : 1, affordable) : affordable;
}

// The roundings by which a unit's input errs if each addition is stored: 0.4 of one for each, at random.
double roundings_of_parts(const Tensors& inputs) {
  double most_terms = 0;
  for (const auto& [name, tensor] : inputs) {
    if (!name.starts_with("weight")) continue;
    const int64_t terms = tensor.count() - std::ranges::count(tensor.values(), 0);
    most_terms = std::max(most_terms, static_cast<double>(terms) / static_cast<double>(tensor.shape()[0]));
  }
  return std::max(1.0, 0.4 * std::sqrt(most_terms));
}

// Nothing if some value may overflow.
std::optional<Deviations> measure_deviations(const Case& c, const Tensors& inputs, const Survey& survey,
                                             const Outputs& exact, Noise noise) {
  const std::vector<TensorSpec> specs = tensors_of(c);
  const bool repetitive = std::ranges::any_of(
      c.data, [&](const auto& given) { return Texture(inputs.at(given.first)).repetitive; });
  Deviations deviations;
  const auto each_distance = [&](const Arithmetic& arithmetic, auto note) {
    for (const auto& [name, values] : run_network(c, inputs, arithmetic)) {
      const TensorSpec* spec = find_tensor(specs, name);
      if (spec == nullptr) continue;
      const Reals& right = exact.at(name);
      Deviation& deviation = deviations[name];
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        if (!follows_flip(survey, spec->layout.shape(), i) && values[i] != right[i])
          note(deviation, i, values.size(), std::abs(values[i] - right[i]));
      }
    }
  };
  for (int64_t trial = rounding_trials(c, RnnShape(c)); trial-- > 0;) {
    const RoundingArithmetic rounding(c, survey, trial, repetitive, noise == Noise::any_legitimate);
    each_distance(rounding,
                  [](Deviation& deviation, int64_t, size_t, double distance) { deviation.add(distance); });
    if (rounding.overflowed()) return std::nullopt;
  }
  const auto try_corners = [&](const Arithmetic& arithmetic, double weight) {
    each_distance(arithmetic, [&](Deviation& deviation, int64_t index, size_t count, double distance) {
      deviation.corner_squares.resize(count);
      deviation.corner_squares[index] += std::isfinite(distance) ? weight * distance * distance : 0;
    });
  };
  for (int trial = 0; survey.has_unsettled_corners() && trial < kCornerTrials; ++trial)
    try_corners(CornerArithmetic(survey, random_bits(trial, 0)), 1);
  // With this weight the other slope errs by under two floors, where a whole tensor may take three.
  if (survey.has_exact_corners()) try_corners(UpperSlopeArithmetic(), kCornerTrials / 2.0);
  return deviations;
}

bool all_finite(const Reals& values) {
  return std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); });
}

// With dropout between the layers, a sequence's last output must still be the last layer's final state.
bool agrees_with_final_state(const RnnShape& s, const Ints& lengths, int64_t index, double value,
                             const Tensors& outputs) {
  const Ints at = coordinates_of(index, {s.time, s.batch, s.directions, s.output});
  if (at[0] != (at[2] == 0 ? lengths[at[1]] - 1 : 0) || !outputs.contains("hy")) return true;
  const Tensor& hy = outputs.at("hy");
  const double state = hy.at(((s.runs() - s.directions + at[2]) * s.batch + at[1]) * s.output + at[3]);
  return std::abs(value - state) <=
         4 * std::max(unit_roundoff(hy.type()), kTf32Roundoff) * std::abs(state) + smallest_step(DType::f16);
}

// Rounding has grown as large as the values, so how far it moves them can no longer be predicted.
bool is_chaotic(const RnnShape& s, const Deviation& deviation, const Reals& values) {
  return s.cell != Cell::relu && deviation.most > 1 &&
         std::ranges::none_of(values, [&](double v) { return std::abs(v) > 4 * deviation.most; });
}

std::string doubt_without_masks(const Tensors& inputs) {
  const std::string why = why_masks_are_unknown(inputs);
  return fmt::format("dropout's mask is not known{}, so it only has to be finite",
                     why.empty() ? "" : " (" + why + ")");
}

Reference reference_with(const Case& c, const Tensors& inputs, Noise kind) {
  const RnnShape s(c);
  const Ints lengths = c.integers("lengths", s.batch);
  const Survey survey(c, inputs.contains("y") ? &inputs.at("y") : nullptr,
                      kind == Noise::any_legitimate ? roundings_of_parts(inputs) : 1);
  Outputs exact = kind != Noise::none ? run_network(c, inputs, survey) : run_network(c, inputs, Arithmetic());
  auto deviations = kind != Noise::none ? measure_deviations(c, inputs, survey, exact, kind) : Deviations();
  const bool finite = kind == Noise::none || std::all_of(exact.begin(), exact.end(), [](const auto& output) {
                        return all_finite(output.second);
                      });
  const bool lacks_masks = s.drops && !inputs.contains(mask_name(0, 0));
  // A corner may turn a NaN into a number, or not. So may dropout, and a state left out, whose zeros cuDNN
  // need not multiply.
  const bool omits_state = !inputs.contains("hx") || (s.cell == Cell::lstm && !inputs.contains("cx"));
  const bool keeps_nans = s.cell != Cell::relu && c.is("clip", "none") && !s.drops && !omits_state;
  const bool knowable = deviations && (finite || keeps_nans);

  Reference reference;
  for (const TensorSpec& spec : tensors_of(c)) {
    if (spec.is_input()) continue;
    const Deviation deviation = deviations ? std::move((*deviations)[spec.name]) : Deviation();
    const bool is_final_state = spec.name == "hy" || spec.name == "cy";
    const bool predictable = knowable && !is_chaotic(s, deviation, exact.at(spec.name));
    // Rounding is no excuse where it would excuse anything.
    if (!predictable && kind == Noise::any_legitimate) continue;
    Reals& values = exact.at(spec.name);
    Reals noise{!predictable  ? Expected::kUnknowable
                : lacks_masks ? Expected::kInvariant
                              : deviation.typical()};
    const auto mark = [&](int64_t first, int64_t count, double special) {
      noise.resize(values.size(), double{noise[0]});
      std::fill_n(noise.begin() + first, count, special);
    };
    const int64_t width = spec.layout.shape().back();
    if (predictable && lacks_masks && is_final_state)
      mark(0, s.directions * s.batch * width, deviation.typical());
    const bool uneven = !finite || !deviation.corner_squares.empty() || !survey.flipping_sequences().empty();
    for (int64_t i = 0; predictable && uneven && i < std::ssize(values); ++i) {
      if (follows_flip(survey, spec.layout.shape(), i)) {
        mark(i, 1, Expected::kUnknowable);
      } else if (!std::isfinite(values[i])) {
        mark(i, 1, Expected::kInvariant);
      } else if (!lacks_masks && !deviation.corner_squares.empty()) {
        mark(i, 1, deviation.typical() + deviation.from_corners(i));
      }
    }
    // cuDNN fills y's padding as it is told to, and promises nothing of dx's.
    for (int64_t row = 0; (spec.name == "y" || spec.name == "dx") && row < s.time * s.batch; ++row) {
      if (row / s.batch >= lengths[row % s.batch])
        mark(row * width, width,
             spec.name == "y" && !c.is("layout", "packed") ? Expected::kExact : Expected::kUndefined);
    }
    Expected& expected =
        reference.emplace_back(Expected::stored(spec.name, std::move(values), std::move(noise)));
    expected.spike = deviation.most;
    if (lacks_masks && !is_final_state) expected.doubt = doubt_without_masks(inputs);
    expected.holds = [s, lengths, lacks_masks, is_y = spec.name == "y"](int64_t index, double value,
                                                                        const Tensors& outputs) {
      if (!lacks_masks) return !std::isfinite(value);
      return std::isfinite(value) && (!is_y || agrees_with_final_state(s, lengths, index, value, outputs));
    };
  }
  return reference;
}

}  // namespace

Reference RnnOp::reference(const Case& c, const Tensors& inputs, const Readbacks* readbacks) const {
  return reference_with(c, inputs, readbacks != nullptr ? Noise::usual : Noise::none);
}

Reference RnnOp::wide_reference(const Case& c, const Tensors& inputs) const {
  return reference_with(c, inputs, Noise::any_legitimate);
}

}  // namespace dnnrepro
