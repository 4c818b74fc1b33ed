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

}  // namespace

std::map<std::string, int64_t> sparseness_of_inputs(const Graph& graph) {
  const Graph simple = expanded(graph);
  std::map<std::string, int64_t> sparseness;
  for (const Node& node : simple.nodes) {
    const double terms = node.kind->cost(simple, node).terms;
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
