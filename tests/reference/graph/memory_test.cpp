// The runner skips and schedules cases by what they say their reference takes, so that may not be too little.
#include <future>

#include "reference/graph/evaluator.hpp"
#include "reference/graph/graphs.hpp"

namespace dnnrepro::test {
namespace {

double declared_bytes(const Strings& tensors, const Strings& nodes) {
  const Case c = load_one(graph_file(tensors, nodes));
  return op_of(c).work(c).reference_bytes;
}

// Each bound is the growth of a process's peak resident memory while it checked that graph on one core.
TEST(ReferenceMemory, CoversALongSum) {
  EXPECT_GE(
      declared_bytes({"a: [1, 16, 1398096]", "b: [1, 1398096, 24]"}, {"op: matmul, a: a, b: b, out: y"}),
      2.2e9);
  EXPECT_GE(declared_bytes({"x: [3, 699048, 4, 4]", "y: [1, 1, 1, 1]"},
                           {"op: tanh, a: x, out: t", "op: reduce, x: t, mode: amax, out: y"}),
            4.2e8);
}

TEST(ReferenceMemory, CoversAComputedTensorThatIsKeptWhole) {
  const Strings tensors{"x: [64, 64, 512, 512]", "w: [8, 64, 1, 1]"};
  const double values_and_variances = 2.0 * sizeof(double) * (1 << 30);
  EXPECT_GE(declared_bytes(tensors, {"op: relu, a: x, out: t", "op: conv, x: t, weight: w, out: y"}),
            values_and_variances);
  EXPECT_GE(declared_bytes({tensors[0]},
                           {"op: relu, a: x, out: t", "op: resample, mode: max, x: t, window: 2, out: y"}),
            values_and_variances);
  EXPECT_EQ(declared_bytes(tensors, {"op: conv, x: x, weight: w, out: t", "op: relu, a: t, out: y"}), 0);
}

TEST(ReferenceMemory, IsSmallWhereTilesAre) {
  EXPECT_LT(
      declared_bytes({"a: [4000000, 16, 16]", "b: [4000000, 16, 16]"}, {"op: matmul, a: a, b: b, out: y"}),
      1e6);
  const Case c = load_one("{op: attention, batch: 64, heads: 32, q_len: 4096, kv_len: 4096, head_size: 64}");
  EXPECT_LT(op_of(c).work(c).reference_bytes, 1e8);
}

TEST(ReferenceMemory, ATileWaitsWhileAnotherHasAllTheRoom) {
  const Case c = load_one(graph_file({"a: [3, 4]", "b: [4, 5]"}, {"op: matmul, a: a, b: b, out: y"}));
  const Case elementwise = load_one(graph_file({"a: [3, 4]"}, {"op: relu, a: a, out: y"}));
  for (const Case& each : {c, elementwise}) {
    std::future<void> computed;
    const Budget::Share everything(tile_budget(), INFINITY);
    computed = std::async(std::launch::async, [&] {
      op_of(each).reference(each, generate_inputs(each), nullptr).at(0).values(12);
    });
    EXPECT_EQ(computed.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  }
}

}  // namespace
}  // namespace dnnrepro::test
