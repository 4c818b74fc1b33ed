#pragma once

#include "ops/rnn/rnn.hpp"

namespace dnnrepro {

// Which of a layer's outputs, counted over both directions, carry the same signal.
using Groups = std::vector<Ints>;

// Data that turns a network into a relay of lights. Each unit forgets its past, and is lit if one of the
// inputs that it listens to is. So y shows whether a value got through dropout.
class Relay {
 public:
  explicit Relay(const Case& c);

  // Whether lit and dark units can be told apart after the last layer. A clip may prevent it.
  bool works() const { return lit_ != 0 && (dark_ == 0 || s_.layers == 2); }
  // Lights every output of `layer`. In the next layer group i listens to output columns[i], and from there on
  // each group listens to itself. `brightness`, from 1 to 2, is the value of x, and changes no answer.
  void wire(const Tensors& tensors, int64_t layer, const Ints& columns, const Groups& groups,
            double brightness) const;
  // Nothing if this element of y is neither lit nor dark.
  std::optional<bool> is_lit(double y) const;
  // In every layer each group averages itself, and nothing saturates. So y shows dropout's scale.
  void wire_averages(const Tensors& tensors, const Groups& groups) const;

 private:
  void reset(const Tensors& tensors, double x) const;
  double drive(int64_t gate) const;
  void listen(const Tensors& tensors, int64_t layer, int64_t unit, const Ints& inputs) const;
  void forget(const Tensors& tensors, int64_t layer, int64_t unit) const;
  void set(const Tensors& tensors, const char* kind, int64_t layer, int64_t unit, int64_t gate,
           int64_t column, double value) const;

  RnnShape s_;
  const char* bias_;  // null if there is none
  double lit_ = 1;    // a unit's output. A lit ReLU has any value above 0
  double dark_ = 0;
};

}  // namespace dnnrepro
