#include "ops/rnn/relay.hpp"

#include <cstring>

namespace dnnrepro {
namespace {

// A sigmoid of half of this is within 2e-7 of its end.
constexpr double kSaturating = 32;
// The sigmoid of minus this is 0 even in float64, so later layers have no remnant to amplify.
constexpr double kErasing = 1024;
// Few enough for their saturating sum to fit f16, and so many that dropout hardly ever takes them all.
constexpr int64_t kMostLightingInputs = 128;
// A quarter of the least gap between lit and dark, which is half of a lit unit's output.
constexpr double kBlur = 0.125;

// An LSTM's forget gate and a GRU's update gate have the same place.
constexpr int64_t kMemoryGate = 1;
constexpr int64_t kCandidateGate = 2;
constexpr int64_t kOutputGate = 3;

}  // namespace

Relay::Relay(const Case& c)
    : s_(c),
      bias_(s_.input_bias       ? "bias_ih"
            : s_.recurrent_bias ? "bias_hh"
                                : nullptr) {
  if (s_.cell != Cell::lstm) return;
  const Reals clip = c.reals("clip");
  const auto shown = [&](double cell) {
    return std::tanh(clip.empty() ? cell : std::clamp(cell, clip[0], clip[1]));
  };
  lit_ = shown(1) >= -shown(-1) ? shown(1) : shown(-1);
  // Only a bias can shut the output gate of a unit that hears nothing.
  dark_ = bias_ == nullptr ? shown(0) / 2 : 0;
}

void Relay::set(const Tensors& tensors, const char* kind, int64_t layer, int64_t unit, int64_t gate,
                int64_t column, double value) const {
  const Tensor& tensor = tensors.at(kind + s_.suffix(layer * s_.directions + unit / s_.output));
  const int64_t columns = tensor.shape().size() == 2 ? tensor.shape()[1] : 1;
  const double largest = largest_finite(DType::f16);
  tensor.set((gate * s_.hidden + unit % s_.output) * columns + column, std::clamp(value, -largest, largest));
}

void Relay::reset(const Tensors& tensors, double x) const {
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with("weight") || name.starts_with("bias") || name == "hx" || name == "cx")
      std::memset(tensor.memory(), 0, tensor.count() * size_of(tensor.type()));
    for (int64_t unit = 0; name.starts_with("weight_hr") && unit < s_.output; ++unit)
      tensor.set(unit * s_.hidden + unit, 1);
  }
  tensors.at("x").write(0, Reals(tensors.at("x").count(), x));
}

// The input of a gate in a lit unit.
double Relay::drive(int64_t gate) const {
  if (s_.cell == Cell::relu) return 1;
  return gate == kMemoryGate || (gate == kCandidateGate && lit_ < 0) ? -kSaturating : kSaturating;
}

void Relay::listen(const Tensors& tensors, int64_t layer, int64_t unit, const Ints& inputs) const {
  // A ReLU never saturates, so it averages.
  const double divisor = s_.cell == Cell::relu ? static_cast<double>(inputs.size()) : layer == 0 ? 1 : lit_;
  for (int64_t gate = 0; gate < s_.gates; ++gate) {
    for (const int64_t input : inputs)
      set(tensors, "weight_ih", layer, unit, gate, input, drive(gate) / divisor);
  }
  if (s_.cell == Cell::lstm && bias_ != nullptr)
    set(tensors, bias_, layer, unit, kOutputGate, 0, -kSaturating / 2);
  forget(tensors, layer, unit);
}

// A lit unit shuts its own memory gate, which needs no bias.
void Relay::forget(const Tensors& tensors, int64_t layer, int64_t unit) const {
  if (s_.gates > 1) set(tensors, "weight_hh", layer, unit, kMemoryGate, unit % s_.output, -kErasing / lit_);
}

void Relay::wire(const Tensors& tensors, int64_t layer, const Ints& columns, const Groups& groups,
                 double brightness) const {
  reset(tensors, brightness);
  const int64_t width = s_.directions * s_.output;
  const Ints lighting = counting_up(std::min(width, kMostLightingInputs));
  for (int64_t unit = 0; unit < width; ++unit) {
    for (int64_t gate = 0; bias_ != nullptr && gate < s_.gates; ++gate)
      set(tensors, bias_, layer, unit, gate, 0, brightness * drive(gate));
    // With no bias, the light has to come from x.
    for (int64_t earlier = 0; bias_ == nullptr && earlier <= layer; ++earlier)
      listen(tensors, earlier, unit, earlier == 0 ? Ints{0} : lighting);
  }
  for (int64_t later = layer + 1; later < s_.layers; ++later) {
    for (size_t i = 0; i < groups.size(); ++i) {
      for (const int64_t unit : groups[i])
        listen(tensors, later, unit, later == layer + 1 ? Ints{columns[i]} : groups[i]);
    }
  }
}

std::optional<bool> Relay::is_lit(double y) const {
  if (s_.cell == Cell::relu) return y >= 0 && std::isfinite(y) ? std::optional(y > 0) : std::nullopt;
  if (std::abs((y - lit_) / lit_) < kBlur) return true;
  return std::abs((y - dark_) / lit_) < kBlur ? std::optional(false) : std::nullopt;
}

void Relay::wire_averages(const Tensors& tensors, const Groups& groups) const {
  reset(tensors, 0.5);
  for (int64_t layer = 0; layer < s_.layers; ++layer) {
    for (const Ints& group : groups) {
      const Ints inputs = layer == 0 ? Ints{0} : group;
      for (const int64_t unit : group) {
        for (int64_t gate = 0; gate < s_.gates; ++gate) {
          for (const int64_t input : inputs)
            set(tensors, "weight_ih", layer, unit, gate, input, 1 / static_cast<double>(inputs.size()));
        }
      }
    }
  }
}

}  // namespace dnnrepro
