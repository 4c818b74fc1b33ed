#include "reference/graph/exact_sums.hpp"

#include <algorithm>

#include "reference/graph/expand.hpp"
#include "reference/numeric/sums.hpp"

namespace dnnrepro {
namespace {

// The input that a tensor is, or is a reshape of. Null if it is computed.
const GraphTensor* input_behind(const Graph& graph, const std::string& name) {
  const Node* maker = graph.producer(name);
  if (maker != nullptr) return maker->is("reshape") ? input_behind(graph, (*maker)["x"]) : nullptr;
  const GraphTensor& tensor = graph[name];
  return tensor.role == GraphTensor::Role::input && is_real(tensor.type) ? &tensor : nullptr;
}

double terms_of_each_sum(const Graph& graph, const Node& node) {
  const auto count = [&](const char* port) {
    return static_cast<double>(graph[node[node.has(port) ? port : "out"]].count());
  };
  if (node.is("matmul")) return static_cast<double>(graph[node["a"]].shape.back());
  if (node.is("reduce")) return count("x") / count("out");
  if (!node.kind->name.starts_with("conv")) return 0;
  const auto filters = static_cast<double>(graph[node[node.has("weight") ? "weight" : "out"]].shape[0]);
  return node.is("conv_dweight") ? count("dy") / filters
         : node.is("conv")       ? count("weight") / filters
                                 : count("weight") / static_cast<double>(graph[node["out"]].shape[1]);
}

}  // namespace

std::map<std::string, int64_t> sparseness_of_inputs(const Graph& graph) {
  const Graph simple = expanded(graph);
  std::map<std::string, int64_t> sparseness;
  for (const Node& node : simple.nodes) {
    const double terms = terms_of_each_sum(simple, node);
    if (terms == 0) continue;
    std::vector<const GraphTensor*> inputs;
    for (const std::string& name : node.inputs()) {
      if (!is_index(simple[name].type)) inputs.push_back(input_behind(simple, name));
    }
    // Counting on bf16's few whole numbers in any type keeps the sums small, and with them a transform's
    // errors.
    int64_t one_in = std::erase(inputs, nullptr) > 0 ? sparseness_for_short_sums(terms)
                                                     : sparseness_for_exact_sums(terms, DType::bf16);
    // One sparse factor is enough.
    for (const GraphTensor* input : inputs)
      sparseness[input->home()] = std::max(sparseness[input->home()], std::exchange(one_in, 1));
  }
  return sparseness;
}

}  // namespace dnnrepro
