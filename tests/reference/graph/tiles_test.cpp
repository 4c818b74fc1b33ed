// However a tensor is cut into boxes, each element has the same value.
#include <nlohmann/json.hpp>

#include "model/case/read_case.hpp"
#include "reference/graph/evaluator.hpp"
#include "reference/graph/graphs.hpp"

namespace dnnrepro::test {
namespace {

Box random_box(const Ints& shape, Random& random) {
  Box box;
  for (const int64_t size : shape) {
    box.first.push_back(random.between(0, size - 1));
    box.shape.push_back(random.between(1, size - box.first.back()));
  }
  return box;
}

void expect_part_of(const Tile& whole, const Box& box, const Tile& part) {
  const Ints steps = dense_strides(whole.shape);
  for (int64_t i = 0; i < part.count(); ++i) {
    const Ints at = coordinates_of(i, box.shape);
    int64_t index = 0;
    for (size_t axis = 0; axis < at.size(); ++axis) index += (box.first[axis] + at[axis]) * steps[axis];
    const double value = whole.values[index];
    const double error = std::isfinite(value) ? 1e-12 * (1 + std::abs(value)) : 0;
    ASSERT_THAT(part.values[i], testing::NanSensitiveDoubleNear(value, error)) << "at " << index;
  }
}

SharedTile tile_alone(const Evaluator& evaluator, const std::string& tensor, const Box& box) {
  Evaluator::Memo memo;
  return evaluator.evaluate(tensor, box, memo);
}

// A backward graph reads the forward graph's outputs, and any numbers will do for those.
Tensors inputs_of(const Graph& graph, const Case& c, Random& random) {
  Tensors tensors = generate_inputs(c);
  for (const GraphTensor& tensor : graph.tensors) {
    if (tensor.role != GraphTensor::Role::input || tensors.contains(tensor.home())) continue;
    const Tensor& made =
        tensors.try_emplace(tensor.home(), tensor.type, graph.layout_of(tensor)).first->second;
    for (int64_t i = 0; i < made.count(); ++i) made.set(i, random.fraction());
  }
  return tensors;
}

TEST(Tiles, AnyBoxOfAnyTensorIsPartOfTheWhole) {
  Random random(1);
  for (const std::string op : {"graph", "attention"}) {
    const Json file =
        Json::parse(read_file(source_folder() / "tests/reference/golden" / (op + ".json"), 1 << 20));
    for (const Json& golden : file.at("goldens")) {
      const Case c = case_from_json(golden.at("case"), all_ops());
      for (const GraphCall& call : static_cast<const GraphBasedOp&>(op_of(c)).graphs(c)) {
        const Evaluator evaluator(call.graph, inputs_of(call.graph, c, random), {EngineNotes({})});
        for (const GraphTensor& tensor : evaluator.graph().tensors) {
          SCOPED_TRACE(fmt::format("{} in {} of {}", tensor.name, call.name, c.id));
          const SharedTile whole = tile_alone(evaluator, tensor.name, Box::whole(tensor.shape));
          for (int tries = 0; tries < 3; ++tries) {
            const Box box = random_box(tensor.shape, random);
            expect_part_of(*whole, box, *tile_alone(evaluator, tensor.name, box));
          }
        }
      }
    }
  }
}

// Odd sizes leave a short tile at the end of each axis.
TEST(Tiles, ThatTheThreadsComputeMakeUpTheWhole) {
  Random random(2);
  const Case c = load_one(
      "{op: attention, batch: 1, heads: 3, kv_heads: 1, q_len: 301, kv_len: 403, head_size: 4, window: 90, "
      "mask: causal_bottom_right, dropout: 0.25}");
  for (const GraphCall& call : static_cast<const GraphBasedOp&>(op_of(c)).graphs(c)) {
    const Evaluator evaluator(call.graph, inputs_of(call.graph, c, random), {});
    const Strings names = call.name == "forward" ? Strings{"y", "stats"} : Strings{"dk", "dv"};
    ASSERT_NE(evaluator.tile_shape(names[0]), call.graph[names[0]].shape);
    const std::vector<WholeTensor> wholes = evaluator.compute_whole(names);
    for (size_t i = 0; i < names.size(); ++i) {
      const Box all = Box::whole(call.graph[names[i]].shape);
      expect_part_of(*tile_alone(evaluator, names[i], all), all, read_tile(wholes[i].values, all));
    }
  }
}

// The output is too large to keep, so the checker gets each run that it samples computed afresh.
TEST(Tiles, GiveAnyRunOfALargeOutput) {
  constexpr int64_t kSide = 5001;
  const Case c = load_one(graph_file({"a: [5001, 1]", "b: [1, 5001]"}, {"op: matmul, a: a, b: b, out: y"}));
  const Tensors inputs = generate_inputs(c);
  const Expected y = op_of(c).reference(c, inputs, nullptr).at(0);
  Random random(4);
  for (const int64_t count : {int64_t{1}, kSide, 3 * kSide + 7}) {
    const int64_t first = random.between(0, kSide * kSide - count);
    Reals values(count);
    Reals noise(count);
    y.fill(first, values, noise);
    for (int64_t i = 0; i < count; ++i)
      ASSERT_EQ(values[i], inputs.at("a").at((first + i) / kSide) * inputs.at("b").at((first + i) % kSide));
  }
}

TEST(Tiles, OfALongAttentionHoldFewOfItsScores) {
  const Case c = load_one("{op: attention, batch: 1, heads: 1, q_len: 32768, kv_len: 32768, head_size: 8}");
  Random random(3);
  for (const GraphCall& call : static_cast<const GraphBasedOp&>(op_of(c)).graphs(c)) {
    const Evaluator evaluator(call.graph, inputs_of(call.graph, c, random), {});
    for (const std::string& name : call.name == "forward" ? Strings{"y", "stats"} : Strings{"dq", "dk", "dv"})
      EXPECT_LE(evaluator.tile_shape(name)[2], 16) << name;
  }
}

}  // namespace
}  // namespace dnnrepro::test
