#include "reference/nodes/block_mask.hpp"

#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kBlockSide = 128;
constexpr int64_t kKeysOfAByte = 8 * kBlockSide;

class VisibleScores : public Computation {
 public:
  explicit VisibleScores(const NodeContext& context) : mask_(context.whole(context.node["x"]).values) {}

  std::vector<Need> needs(const Box& /*box*/) const override { return {}; }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool /*noisy*/) const override {
    Tile out{box.shape, Scratch(box.count())};
    const Ints& shape = mask_.shape();
    Reals bytes(shape[3]);
    for (int64_t first = 0; first < out.count(); first += box.shape[3]) {
      Ints at = coordinates_of(first, box.shape);
      std::ranges::transform(at, box.first, at.begin(), std::plus());
      mask_.read(((at[0] * shape[1] + at[1]) * shape[2] + at[2] / kBlockSide) * shape[3], bytes);
      for (int64_t i = 0; i < box.shape[3]; ++i) {
        const int64_t key = at[3] + i;
        const auto byte = static_cast<int64_t>(bytes[key / kKeysOfAByte]);
        out.values[first + i] = static_cast<double>(byte >> (key % kKeysOfAByte / kBlockSide) & 1);
      }
    }
    return out;
  }

 private:
  Tensor mask_;
};

class VisibleScoresKind : public NodeKind {
 public:
  VisibleScoresKind() : NodeKind(only_for_the_reference("visible_scores")) {}

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<VisibleScores>(context);
  }
};

}  // namespace

Ints block_mask_shape(const Ints& scores) {
  return {scores[0], scores[1], (scores[2] - 1) / kBlockSide + 1, (scores[3] - 1) / kKeysOfAByte + 1};
}

std::string within_blocks(Expansion& g, const std::string& scores, const std::string& mask) {
  static const VisibleScoresKind kind;
  const Ints shape = g.shape_of(scores);
  const std::string visible =
      g.add({g.fresh_name(), GraphTensor::Role::passing, DType::boolean, shape, dense_strides(shape)});
  g.graph().nodes.push_back({&kind, {{"x", mask}, {"out", visible}}});
  return g.select(visible, scores, g.number(-INFINITY, scores));
}

}  // namespace dnnrepro
