
#include <numeric>

#include "base/hash.hpp"
#include "reference/nodes/declare.hpp"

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

const Enumeration kDistributions{NAMED(CUDNN_TYPE_RNG_DISTRIBUTION),
                                 {{"bernoulli", NAMED(CUDNN_RNG_DISTRIBUTION_BERNOULLI)},
                                  {"uniform", NAMED(CUDNN_RNG_DISTRIBUTION_UNIFORM)},
                                  {"normal", NAMED(CUDNN_RNG_DISTRIBUTION_NORMAL)}}};

class RandomKind : public NodeKind {
 public:
  RandomKind()
      : NodeKind({"random",
                  NAMED(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR),
                  NodeKind::Part{NAMED(CUDNN_BACKEND_RNG_DESCRIPTOR), ATTR(OPERATION_RNG_DESC)},
                  {{"seed", kIn, ATTR(OPERATION_RNG_SEED), "seedTensor", "", DType::i64},
                   {"offset", kIn, ATTR(OPERATION_RNG_OFFSET_DESC), "offset", "", DType::i64},
                   {"out", kOut, ATTR(OPERATION_RNG_YDESC), "Y", "yDesc"}},
                  {{"distribution", kWord, kPart, ATTR(RNG_DISTRIBUTION), "distribution", "distribution",
                    "bernoulli", &kDistributions},
                   real("probability", ATTR(RNG_BERNOULLI_DIST_PROBABILITY), "bernoulli_dist_probability",
                        "bernoulliProbability", -1),
                   real("mean", ATTR(RNG_NORMAL_DIST_MEAN), "normal_dist_mean", "normalDistMean", -1),
                   real("deviation", ATTR(RNG_NORMAL_DIST_STANDARD_DEVIATION), "normal_dist_std_dev",
                        "normalDistStdDev", -1),
                   real("low", ATTR(RNG_UNIFORM_DIST_MINIMUM), "uniform_dist_min", "uniformMin", -1),
                   real("high", ATTR(RNG_UNIFORM_DIST_MAXIMUM), "uniform_dist_max", "uniformMax", -1)}}) {}

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<Draws>(context);
  }
};

}  // namespace

Kinds random_kinds() { return {std::make_shared<RandomKind>()}; }

}  // namespace dnnrepro
