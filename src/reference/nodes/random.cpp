#include "reference/graph/computation.hpp"

#include <numeric>

#include "base/hash.hpp"

namespace dnnrepro {
namespace {

// cuDNN's generator has no CPU twin. These draws have its distribution, and promise no value.
class Draws : public Computation {
 public:
  explicit Draws(const NodeContext& context)
      : node_(context.node), steps_(dense_strides(context["out"].shape)) {
    for (const char* port : {"seed", "offset"})
      key_ =
          random_bits(key_, context[port].values.empty() ? 0 : static_cast<int64_t>(context[port].values[0]));
  }

  std::vector<Need> needs(const Box& /*box*/) const override { return {}; }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool noisy) const override {
    Tile out{box.shape, Scratch(box.count()), noisy ? Scratch(box.count(), INFINITY) : Scratch()};
    const int64_t start = std::inner_product(steps_.begin(), steps_.end(), box.first.begin(), int64_t{0});
    const double probability = node_.real("probability");
    each_row(box.shape, steps_, [&](int64_t index, int64_t offset) {
      for (int64_t i = 0; i < box.shape.back(); ++i)
        out.values[index + i] = random_fraction(key_, start + offset + i) < probability ? 1 : 0;
    });
    return out;
  }

 private:
  Node node_;
  Ints steps_;
  uint64_t key_ = 0;
};

}  // namespace

MadeComputation random_computation(const NodeContext& context) { return std::make_unique<Draws>(context); }

}  // namespace dnnrepro
