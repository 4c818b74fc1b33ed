// What tells a model's layers apart must not follow the sizes of their input, or plans for new sizes go
// unseen.
#include <gmock/gmock.h>

#include "model/loading.hpp"
#include "ops/graph/graph_op.hpp"
#include "ops/helpers.hpp"
#include "search/edit.hpp"

namespace dnnrepro::test {
namespace {

// Its own, and those that its graphs would have if no op recognised them.
Strings layers_of(const Case& c) {
  Strings layers{op_of(c).layer(c)};
  const auto* op = dynamic_cast<const GraphBasedOp*>(&op_of(c));
  for (const GraphCall& call : op != nullptr ? op->graphs(c) : std::vector<GraphCall>()) {
    Case plain{.schema = &op_named("graph")};
    GraphOp::set_graph(plain, call.graph);
    layers.push_back(op_of(plain).layer(plain));
  }
  return layers;
}

TEST(Layer, OfEachBuiltInCaseStaysAsItsInputGrows) {
  const Strings inputs_sizes{"batch", "time", "q_len", "kv_len", "shape[0]", "shape[2]", "shape[3]"};
  std::map<std::string, int> compared;
  for (const Case& c : load_path(source_folder() / "cases")) {
    const Strings layers = layers_of(c);
    for (const Size& size : sizes_of(c)) {
      // Such a batch norm has a scale for each position.
      if (!contains(inputs_sizes, size.name()) || (c.op() == "batchnorm" && c.is("mode", "per_activation")))
        continue;
      const std::optional<Case> grown = with_size(c, size, size.value + 8);
      if (!grown) continue;
      EXPECT_EQ(layers_of(*grown), layers) << c.id << ": " << size.name();
      ++compared[c.op()];
    }
  }
  for (const char* op : {"conv", "attention", "batchnorm", "rnn"}) EXPECT_GT(compared[op], 20) << op;
}

}  // namespace
}  // namespace dnnrepro::test
