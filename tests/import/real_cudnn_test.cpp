// A real cuDNN 9 finalises our graphs, which needs no GPU, and we read them back from its log.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "import/describing.hpp"
#include "import/parse_call.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/graph_based.hpp"
#include "ops/graph_reading.hpp"
#include "reference/graph/same_graph.hpp"
#include "run/gpu/cudnn_library.hpp"
#include "run/gpu/locate.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

// Makes the calls that describe a graph, and returns the records that cuDNN logged meanwhile.
class LoggingCudnn {
 public:
  explicit LoggingCudnn(const std::string& prefix) {
    // cuDNN reads these at its first call.
    setenv("CUDNN_LOGLEVEL_DBG", "3", 1);
    setenv("CUDNN_LOGDEST_DBG", (folder_ / "log").c_str(), 1);
    cudnn_.emplace(chosen_cudnn(prefix).library);
  }
  LoggingCudnn(const LoggingCudnn&) = delete;
  LoggingCudnn& operator=(const LoggingCudnn&) = delete;
  ~LoggingCudnn() {
    unsetenv("CUDNN_LOGLEVEL_DBG");
    unsetenv("CUDNN_LOGDEST_DBG");
  }

  Version version() const { return cudnn_->version(); }

  std::vector<LogRecord> finalise(const Case& c, const Graph& graph) {
    Plan plan(c);
    const std::vector<Backend> nodes = describe_graph(plan, "test", graph);
    Backend::create(plan, "graph", NAMED(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR))
        .set(NAMED(CUDNN_ATTR_OPERATIONGRAPH_OPS), nodes)
        .finalize();
    make_calls(plan, *cudnn_);
    std::ifstream log(folder_ / "log");
    log.seekg(read_);
    const std::string text(std::istreambuf_iterator<char>(log), {});
    read_ += std::ssize(text);
    std::vector<LogRecord> records;
    LogRecordReader reader([&](const LogRecord& record) { records.push_back(record); });
    reader.feed(text);
    reader.finish();
    return records;
  }

 private:
  TempFolder folder_;
  std::optional<Cudnn> cudnn_;
  std::streamoff read_ = 0;
};

// The text leaves out ports and settings that these need.
bool text_can_hold(const Graph& graph) {
  return std::ranges::none_of(graph.tensors, [](const GraphTensor& t) { return !t.offsets.empty(); }) &&
         std::ranges::none_of(graph.nodes, [](const Node& node) {
           return node.is("gen_index") || node.is("select") || node.label().starts_with("logical_") ||
                  node.is("random") || node.is("swish") || node.has("rows") || node.is("band_mask") ||
                  node.has("scores") || node.has("sink") || node.has("block_mask") ||
                  node.has("given_mean") || node.is("paged_load") ||
                  (node.is("attention") && node.flag("softmax_node")) ||
                  (node.is("resample_backward") && node.has("x"));
         });
}

void expect_read_back(const Case& c, const Graph& graph, const std::vector<LogRecord>& records) {
  // A subgraph is finalised, and logged, before the graph that holds it.
  const auto last = std::ranges::find(records.rbegin(), records.rend(), "cudnnBackendFinalizeGraphVisualize",
                                      &LogRecord::function);
  ASSERT_GE(records.rend() - last, 2);
  const auto json = last.base() - 1;
  LoggedGraph logged = graph_from_cudnn_json(parse_call(*json).arguments["apiLog"].text());
  EXPECT_TRUE(same_graph(logged, graph));
  // cuDNN clips the text of a very long graph.
  if (text_can_hold(graph) && json[-1].ending != LogRecord::Ending::clipped) {
    EXPECT_TRUE(
        same_graph(graph_from_descriptor(parse_call(json[-1]).arguments["descriptor"], nullptr), graph));
  }
  // Until a graph runs, cuDNN does not know its constants, and a window is one of them.
  if (c.op() == "graph" || (c.op() == "attention" && c.integer("window") > 0)) return;
  EXPECT_EQ(read_graph_call({}, [&] { return logged; }).op, c.op());
}

void expect_graphs_read_back(const std::string& prefix) {
  LoggingCudnn cudnn(prefix);
  std::vector<Case> cases = parse_cases(kGraphCases, all_ops());
  CaseLoader loader(all_ops());
  loader.add_path(source_folder() / "cases");
  std::ranges::copy_if(loader.finish(), std::back_inserter(cases),
                       [](const Case& c) { return c.expect.empty(); });
  for (const Case& c : cases) {
    const auto* op = dynamic_cast<const GraphBasedOp*>(c.schema);
    const auto is_met = [&](const Requirement& need) { return need.cudnn <= cudnn.version(); };
    if (op == nullptr || !std::ranges::all_of(op->requirements(c), is_met)) continue;
    for (const GraphCall& call : op->graphs(c)) {
      SCOPED_TRACE(call.name + " of " + inline_form(c));
      EXPECT_NO_THROW(expect_read_back(c, call.graph, cudnn.finalise(c, call.graph)));
    }
  }
}

TEST(RealCudnn9, FinalisesOurGraphsAndLogsThemAsWeReadThem) {
  const std::string prefix = environment_variable("DNNREPRO_CUDNN9");
  if (prefix.empty()) GTEST_SKIP() << "set DNNREPRO_CUDNN9 to the prefix of a cuDNN 9.19 or later";
  expect_graphs_read_back(prefix);
}

TEST(RealCudnn9, TheNewestFinalisesOurGraphsAndLogsThemAsWeReadThem) {
  const std::string prefix = environment_variable("DNNREPRO_CUDNN_NEWEST");
  if (prefix.empty()) GTEST_SKIP() << "set DNNREPRO_CUDNN_NEWEST to the prefix of a cuDNN 9.29 or later";
  expect_graphs_read_back(prefix);
}

}  // namespace
}  // namespace dnnrepro::test
