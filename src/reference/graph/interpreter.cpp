#include "reference/graph/interpreter.hpp"

#include "reference/graph/attention_conventions.hpp"
#include "reference/graph/packed_bits.hpp"
#include "reference/numeric/engine_noise.hpp"

#include <set>

namespace dnnrepro {
namespace {

// In multiply-adds, not seconds, so that a case is checked the same way on every machine. A matrix product
// gets through 20 times as many as the checker's budget counts on.
constexpr double kCheapProducts = 20;
constexpr double kWholeBudget = 1e9 * kCheapProducts;
constexpr int64_t kMostKeptElements = 1 << 24;
constexpr double kNegligibleBytes = 1 << 20;  // for each thread

// Turns variances into the noises that the checker takes.
struct NoiseRule {
  double without_value;  // where no value can be promised
  double not_finite;

  void operator()(std::span<const double> values, std::span<double> noise) const {
    for (size_t i = 0; i < values.size(); ++i)
      noise[i] = !std::isfinite(noise[i])   ? without_value
                 : std::isfinite(values[i]) ? std::sqrt(noise[i])
                                            : not_finite;
  }
};

bool has_lengths(const Graph& graph) {
  return std::ranges::any_of(
             graph.nodes,
             [](const Node& node) { return node.has("rows") || node.has("columns") || node.has("depth"); }) ||
         std::ranges::any_of(graph.tensors,
                             [](const GraphTensor& tensor) { return !tensor.offsets.empty(); });
}

// Kernels load whole tiles, padding included, and multiply what they do not want by 0.
bool padding_may_spread(const Graph& graph, const Tensors& tensors) {
  return has_lengths(graph) && std::ranges::any_of(graph.tensors, [&](const GraphTensor& tensor) {
           const auto multiplies = [](const Node* node) {
             return node->is("matmul") || node->is("reshape") || node->is("paged_load");
           };
           return tensor.role == GraphTensor::Role::input && is_real(tensor.type) &&
                  std::ranges::any_of(graph.consumers(tensor.name), multiplies) &&
                  !is_all_finite(tensors.at(tensor.home()));
         });
}

NoiseRule noise_rule(const Graph& graph) {
  // cuDNN need not write what lies past a sample's lengths.
  const double without_value = has_lengths(graph) ? Expected::kUndefined : Expected::kUnknowable;
  // A fused kernel may skip the tile that holds an infinity, or swallow a NaN in a maximum.
  return {without_value, graph.nodes.size() == 1 && graph.nodes[0].kind->name.starts_with("conv")
                             ? Expected::kInvariant
                             : without_value};
}

// The largest box that starts at an index, is a run of at most `count` elements, and fits in a tile.
Box run_from(int64_t index, int64_t count, const Ints& full, const Ints& tile) {
  Box box{coordinates_of(index, full), Ints(full.size(), 1)};
  for (size_t axis = full.size(); axis-- > 0;) {
    box.shape[axis] = std::min({count, tile[axis], full[axis] - box.first[axis]});
    count /= full[axis];
    if (box.shape[axis] < full[axis] || count == 0) break;
  }
  return box;
}

Expected on_demand(const std::shared_ptr<const Evaluator>& evaluator, const GraphTensor& output,
                   NoiseRule rule, bool shares_work) {
  const Ints tile = evaluator->tile_shape(output.name);
  const double bytes = evaluator->bytes(output.name, Box::whole(tile));
  const bool one_is_negligible =
      evaluator->bytes(output.name, Box::whole(Ints(tile.size(), 1))) < kNegligibleBytes;
  Expected expected{output.home(), [evaluator, output, tile, bytes, one_is_negligible, rule](
                                       int64_t first, std::span<double> values, std::span<double> noise) {
                      // A sample asks for millions of single elements, and would queue for the budget's lock.
                      std::optional<Budget::Share> room;
                      if (values.size() > 1 || !one_is_negligible) room.emplace(tile_budget(), bytes);
                      for (int64_t done = 0; done < std::ssize(values);) {
                        Evaluator::Memo memo;
                        const SharedTile part = evaluator->evaluate(
                            output.name,
                            run_from(first + done, std::ssize(values) - done, output.shape, tile), memo);
                        std::ranges::copy(part->values.all(), &values[done]);
                        std::fill_n(&noise[done], part->count(), 0.0);
                        std::ranges::copy(part->variances.all(), &noise[done]);
                        done += part->count();
                      }
                      rule(values, noise);
                    }};
  expected.operations_per_element = evaluator->cost(output.name, Box::whole(tile)) /
                                    static_cast<double>(element_count(tile)) / kCheapProducts;
  expected.sample_run = shares_work ? element_count(tile) : 1;
  return expected;
}

Expected from_memory(const GraphTensor& output, const WholeTensor& whole, NoiseRule rule) {
  return {output.home(), [whole, rule](int64_t first, std::span<double> values, std::span<double> noise) {
            whole.values.read(first, values);
            whole.variances ? whole.variances->read(first, noise)
                            : std::fill(noise.begin(), noise.end(), 0.0);
            rule(values, noise);
          }};
}

// A ragged tensor's absent elements are in no memory, so they have no value to check.
void leave_out_absent(Expected& expected, const Layout& layout) {
  expected.fill = [inner = expected.fill, layout](int64_t first, std::span<double> values,
                                                  std::span<double> noise) {
    inner(first, values, noise);
    for (int64_t done = 0; done < std::ssize(values);) {
      const Layout::Run run = layout.run_at(first + done);
      const int64_t length = std::min(run.length, std::ssize(values) - done);
      if (run.offset == Layout::kAbsent) std::fill_n(&noise[done], length, Expected::kUndefined);
      done += length;
    }
  };
}

// If each row of the tensor follows from the same row of a padded product, that product's lengths.
const GraphTensor* lengths_of_rows(const Graph& graph, const GraphTensor& tensor) {
  const auto rows_of = [](const GraphTensor& t) { return Ints(t.shape.begin(), t.shape.end() - 1); };
  std::set<std::string> sources{tensor.name};
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!sources.contains((*node)["out"]) || rows_of(graph[(*node)["out"]]) != rows_of(tensor)) continue;
    if (node->has("rows")) return &graph[(*node)["rows"]];
    for (const std::string& name : node->is("pointwise") || node->is("reduce") ? node->inputs() : Strings())
      sources.insert(name);
  }
  return nullptr;
}

// A mask or a sink gives a row of padding a maximum and a sum, but kernels skip such rows.
void leave_out_padded_rows(Expected& expected, const Ints& shape, const Reals& lengths) {
  const int64_t per_sample = element_count(shape) / shape[0];
  expected.fill = [inner = expected.fill, shape, lengths, per_sample](int64_t first, std::span<double> values,
                                                                      std::span<double> noise) {
    inner(first, values, noise);
    for (int64_t i = 0; i < std::ssize(noise); ++i) {
      const int64_t row = (first + i) / shape.back() % shape.end()[-2];
      if (static_cast<double>(row) >= lengths[lengths.size() == 1 ? 0 : (first + i) / per_sample])
        noise[i] = Expected::kUndefined;
    }
  };
}

// Outputs that differ only in their last axis are computed together, since they often share most of their
// work.
std::map<std::string, WholeTensor> compute_affordable(const Evaluator& evaluator) {
  std::map<Ints, Strings> groups;
  for (const GraphTensor& output : evaluator.graph().tensors) {
    if (output.role != GraphTensor::Role::output || !evaluator.lack(output.name).empty() ||
        output.count() > kMostKeptElements ||
        evaluator.cost(output.name, Box::whole(output.shape)) > kWholeBudget)
      continue;
    groups[Ints(output.shape.begin(), output.shape.end() - 1)].push_back(output.name);
  }
  std::map<std::string, WholeTensor> computed;
  for (auto& [rows, names] : groups) {
    // The first decides the tiles, so it has to be the one that needs the smallest.
    std::ranges::stable_sort(names, {}, [&](const std::string& name) {
      const Ints tile = evaluator.tile_shape(name);
      return element_count(tile) / tile.back();
    });
    const std::vector<WholeTensor> wholes = evaluator.compute_whole(names);
    for (size_t i = 0; i < names.size(); ++i) computed.emplace(names[i], wholes[i]);
  }
  return computed;
}

Reference interpret_as_written(const Graph& graph, const Tensors& tensors, const Interpretation& how) {
  const auto evaluator = std::make_shared<const Evaluator>(graph, tensors, how);
  const std::vector<Node>& nodes = evaluator->graph().nodes;
  const NoiseRule rule = noise_rule(evaluator->graph());
  const bool shares_work =
      std::ranges::any_of(nodes, [](const Node& node) { return node.is("matmul") || node.is("reduce"); });
  const auto computed = shares_work ? compute_affordable(*evaluator) : std::map<std::string, WholeTensor>();
  const bool spoilt = how.engine && !how.inputs_are_finite && padding_may_spread(evaluator->graph(), tensors);
  Reference reference;
  for (const GraphTensor& output : graph.tensors) {
    if (output.role != GraphTensor::Role::output) continue;
    const std::string lack = spoilt ? "a NaN or an infinity in a padded tensor may spread to any element"
                                    : evaluator->lack(output.name);
    Expected& expected = reference.emplace_back(!lack.empty() ? unchecked(output.home(), lack)
                                                : computed.contains(output.name)
                                                    ? from_memory(output, computed.at(output.name), rule)
                                                    : on_demand(evaluator, output, rule, shares_work));
    expected.holds = [](int64_t, double value, const Tensors&) { return !std::isfinite(value); };
    // In 16 bits, the wide limit's other terms already cover Winograd's worst elements.
    const bool may_be_winograd = how.wide
                                     ? size_of(output.type) > 2 && nodes[0].kind->name.starts_with("conv")
                                     : how.engine && how.engine->winograd_tile > 0;
    if (may_be_winograd) expected.tail = kWinogradTail;
    if (const GraphTensor* lengths = lengths_of_rows(evaluator->graph(), output);
        lengths != nullptr && !lengths->values.empty())
      leave_out_padded_rows(expected, output.shape, lengths->values);
    if (!output.offsets.empty()) leave_out_absent(expected, graph.layout_of(output));
    if (is_packed(output)) expected = packed(expected, graph.layout_of(output));
  }
  return reference;
}

}  // namespace

Expected unchecked(const std::string& output, const std::string& reason) {
  Expected expected{output, [](int64_t, std::span<double> values, std::span<double> noise) {
                      std::ranges::fill(values, 0);
                      std::ranges::fill(noise, Expected::kUndefined);
                    }};
  expected.doubt = reason;
  return expected;
}

Reference interpret(const Graph& graph, const Tensors& tensors, const Interpretation& how) {
  if (!AttentionConventions::bear_on(graph)) return interpret_as_written(graph, tensors, how);
  const AttentionConventions conventions(graph);
  return conventions.applied_to(interpret_as_written(conventions.graph(), tensors, how));
}

}  // namespace dnnrepro
