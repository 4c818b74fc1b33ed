// The stand-in describes what it was given as cuDNN does.
#include <gmock/gmock.h>

#include "import/describing.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/graph_based.hpp"
#include "reference/graph/lower.hpp"
#include "reference/graph/same_graph.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

using testing::ElementsAre;

const Cudnn& stand_in_cudnn() {
  static const Cudnn cudnn(build_folder() / "stand-in/libcudnn.so.9");
  return cudnn;
}

#define CALL(name, ...)                                                                       \
  ASSERT_EQ(reinterpret_cast<decltype(&name)>(stand_in_cudnn().function(#name))(__VA_ARGS__), \
            CUDNN_STATUS_SUCCESS)

void expect_json_of_plan(const Case& c, const Graph& graph) {
  const Knobs knobs{{CUDNN_KNOB_TYPE_TILE_SIZE, 3}, {CUDNN_KNOB_TYPE_STAGES, 2}};
  Plan plan(c);
  const std::vector<Backend> nodes = describe_graph(plan, "test", graph);
  const Backend operations = Backend::create(plan, "graph", NAMED(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR));
  operations.set(NAMED(CUDNN_ATTR_OPERATIONGRAPH_OPS), nodes).finalize();
  const Backend engine = Backend::create(plan, "engine", NAMED(CUDNN_BACKEND_ENGINE_DESCRIPTOR));
  engine.set(NAMED(CUDNN_ATTR_ENGINE_OPERATION_GRAPH), operations)
      .set(NAMED(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), Ints{1})
      .finalize();
  std::vector<Backend> choices;
  for (const auto& [type, value] : knobs) {
    choices.push_back(
        Backend::create(plan, fmt::format("knob{}", type), NAMED(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)));
    choices.back()
        .set_enumerator(NAMED(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE), NAMED(CUDNN_TYPE_KNOB_TYPE), Arg<int>(type))
        .set(NAMED(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE), Ints{value})
        .finalize();
  }
  const Backend config = Backend::create(plan, "config", NAMED(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR));
  config.set(NAMED(CUDNN_ATTR_ENGINECFG_ENGINE), engine)
      .set(NAMED(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES), choices)
      .finalize();
  const Backend execution = Backend::create(plan, "plan", NAMED(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
  execution.set(NAMED(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG), config).finalize();
  std::string json = "x";
  make_calls(plan, stand_in_cudnn(), [&](const Strings& variables) {
    void* made = nullptr;
    std::memcpy(&made, variables[execution.handle().variable].data(), sizeof made);
    int64_t size = 0;
    CALL(cudnnBackendGetAttribute, made, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 0,
         &size, nullptr);
    json.resize(size, 'x');
    CALL(cudnnBackendGetAttribute, made, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, size,
         &size, json.data());
  });
  ASSERT_EQ(json.back(), '\0');
  json.pop_back();
  const LoggedGraph read = graph_from_cudnn_json(json);
  EXPECT_TRUE(same_graph(read, graph)) << json;
  EXPECT_EQ(read.engine, 1);
  EXPECT_EQ(read.knobs, knobs);
  EXPECT_THAT(json, testing::Not(testing::HasSubstr("\"value\"")));
}

TEST(StandIn, APlansJsonReadsBackAsItsGraphEngineAndKnobs) {
  for (const Case& c : parse_cases(kGraphCases, all_ops())) {
    for (const GraphCall& call : dynamic_cast<const GraphBasedOp&>(*c.schema).graphs(c)) {
      SCOPED_TRACE(call.name + " of " + inline_form(c));
      EXPECT_NO_THROW(expect_json_of_plan(c, call.graph));
    }
  }
}

TEST(StandIn, GivesAsMuchOfATensorAsThereIsRoomFor) {
  cudnnTensorDescriptor_t tensor{};
  CALL(cudnnCreateTensorDescriptor, &tensor);
  CALL(cudnnSetTensor4dDescriptor, tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 4, 5);
  cudnnDataType_t type{};
  int rank = 0;
  std::array<int, 4> dims{};
  std::array<int, 4> strides{};
  CALL(cudnnGetTensorNdDescriptor, tensor, 3, &type, &rank, dims.data(), strides.data());
  EXPECT_EQ(type, CUDNN_DATA_HALF);
  EXPECT_EQ(rank, 4);
  EXPECT_THAT(dims, ElementsAre(2, 3, 4, 0));
  EXPECT_THAT(strides, ElementsAre(60, 1, 15, 0));
  CALL(cudnnDestroyTensorDescriptor, tensor);
}

TEST(StandIn, EachHandleKeepsItsStream) {
  std::array<cudnnHandle_t, 2> handles{};
  for (cudnnHandle_t& handle : handles) CALL(cudnnCreate, &handle);
  auto* const side = reinterpret_cast<cudaStream_t>(&handles);
  CALL(cudnnSetStream, handles[0], side);
  for (cudnnHandle_t handle : handles) {
    cudaStream_t stream{};
    CALL(cudnnGetStream, handle, &stream);
    EXPECT_EQ(stream, handle == handles[0] ? side : nullptr);
    CALL(cudnnDestroy, handle);
  }
}

#undef CALL

}  // namespace
}  // namespace dnnrepro::test
