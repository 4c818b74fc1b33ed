#include "reference/graph/lower.hpp"

#include <numeric>

#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

Arg<void*> pointer_to(Plan& plan, const GraphCall& call, const GraphTensor& tensor) {
  if (tensor.in_memory()) return plan.tensor(tensor.home());
  const std::string name = fmt::format("{}_{}", call.name, tensor.name);
  if (tensor.role == GraphTensor::Role::constant)
    return plan.scalar(name + "_value", tensor.type, tensor.values[0]);
  return plan.buffer(name + "_workspace", Allocate::Content::scratch,
                     call.graph.layout_of(tensor).extent() * size_of(tensor.type));
}

// As cudnn-frontend's callers do, this names every tensor that has sizes, whether they changed or not.
std::vector<ShapeOverride> overrides_of(const GraphCall& call) {
  std::vector<ShapeOverride> overrides;
  for (size_t i = 0; call.planned && i < call.graph.tensors.size(); ++i) {
    const GraphTensor& tensor = call.graph.tensors[i];
    if (tensor.in_memory() && (call.planned->tensors.at(i).count() > 1 || is_index(tensor.type)))
      overrides.push_back({static_cast<int64_t>(1 + i), tensor.shape, tensor.strides});
  }
  return overrides;
}

// Lengths, offsets and tables are the same in an earlier execution, which must stay within its buffers too.
Arg<void*> earlier_pointer_to(Plan& plan, const GraphCall& call, const GraphTensor& tensor,
                              const Arg<void*>& own) {
  const bool steers = tensor.role == GraphTensor::Role::input &&
                      (is_index(tensor.type) || call.graph.is_block_mask(tensor.name));
  if (!tensor.in_memory() || steers) return own;
  return plan.buffer(fmt::format("{}_{}_earlier", call.name, tensor.name), Allocate::Content::zeros,
                     find_tensor(plan.tensors(), tensor.home())->bytes());
}

GraphExecution execution_of(Plan& plan, const GraphCall& call, bool reuses_plan) {
  GraphExecution execution{.phase = call.phase, .overrides = overrides_of(call)};
  for (const GraphTensor& tensor : call.graph.tensors) {
    if (tensor.role == GraphTensor::Role::passing) continue;
    execution.ids.push_back(1 + (&tensor - call.graph.tensors.data()));
    execution.buffers.push_back(pointer_to(plan, call, tensor));
    if (reuses_plan)
      execution.earlier_buffers.push_back(earlier_pointer_to(plan, call, tensor, execution.buffers.back()));
  }
  return execution;
}

}  // namespace

Backend GraphLowering::node(const Node& node) {
  const int number = ++nodes_made_;
  const NodeKind& kind = *node.kind;
  for (const auto& [port, name] : node.ports) tensor(graph_[name]);
  std::optional<Backend> part;
  if (kind.part) {
    part = Backend::create(plan_, fmt::format("{}_node{}_part", name_, number), kind.part->descriptor);
    if (kind.part->spatial_rank)
      part->set(*kind.part->spatial_rank, Ints{std::ssize(graph_[node["out"]].shape) - 2});
    set_settings(*part, node, Setting::Home::part);
    part->finalize();
  }
  Backend made = Backend::create(plan_, fmt::format("{}_node{}", name_, number), kind.descriptor);
  if (part) made.set(kind.part->attribute, *part);
  set_settings(made, node, Setting::Home::node);
  for (const Port& port : kind.ports) {
    if (node.has(port.name) && !kind.is_nested(node, port))
      made.set(port.attribute, tensors_.at(node[port.name]));
  }
  kind.lower_nested(*this, node, made);
  made.finalize();
  return made;
}

// A case's offset takes away some of the alignment that the graph could promise.
int64_t GraphLowering::alignment_of(const GraphTensor& tensor) const {
  const TensorSpec* spec = tensor.in_memory() ? find_tensor(plan_.tensors(), tensor.home()) : nullptr;
  return spec == nullptr ? tensor.alignment
                         : std::gcd(tensor.alignment, plan_.offset_of(*spec) * size_of(spec->type));
}

const Backend& GraphLowering::tensor(const GraphTensor& t) {
  if (const auto made = tensors_.find(t.name); made != tensors_.end()) return made->second;
  if (!t.offsets.empty()) tensor(graph_[t.offsets]);
  const Backend made = Backend::create(plan_, fmt::format("{}_{}_desc", name_, t.name),
                                       NAMED(CUDNN_BACKEND_TENSOR_DESCRIPTOR));
  made.set(NAMED(CUDNN_ATTR_TENSOR_DATA_TYPE),
           graph_.is_block_mask(t.name) ? NAMED(CUDNN_DATA_UINT8) : data_type(t.type))
      .set(NAMED(CUDNN_ATTR_TENSOR_DIMENSIONS), t.shape)
      .set(NAMED(CUDNN_ATTR_TENSOR_STRIDES), t.strides)
      .set(NAMED(CUDNN_ATTR_TENSOR_UNIQUE_ID), Ints{id_of(t.name)})
      .set(NAMED(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT), Ints{alignment_of(t)});
  if (t.role == GraphTensor::Role::passing)
    made.set_number(NAMED(CUDNN_ATTR_TENSOR_IS_VIRTUAL), DType::boolean, 1);
  if (t.role == GraphTensor::Role::constant)
    made.set_number(NAMED(CUDNN_ATTR_TENSOR_IS_BY_VALUE), DType::boolean, 1);
  if (!t.offsets.empty()) made.set(NAMED(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC), tensors_.at(t.offsets));
  if (t.offset_multiplier != 1)
    made.set(LATER_ATTR(TENSOR_RAGGED_OFFSET_MULTIPLIER, 914), Ints{t.offset_multiplier});
  made.finalize();
  return tensors_.emplace(t.name, made).first->second;
}

void GraphLowering::set_settings(const Backend& descriptor, const Node& node, Setting::Home home) const {
  for (const Setting& s : node.kind->settings) {
    if (s.home != home || !(s.always_set || node.settings.contains(s.name))) continue;
    switch (s.type) {
      case Setting::Type::word:
        descriptor.set_enumerator(s.attribute, s.choices->type, s.choices->constant(node.word(s.name)));
        break;
      case Setting::Type::flag:
        descriptor.set_number(s.attribute, DType::boolean, node.flag(s.name) ? 1 : 0);
        break;
      case Setting::Type::integer:
      case Setting::Type::integers:
        descriptor.set(s.attribute, node.per_axis(s.name, s.type == Setting::Type::integer
                                                              ? 1
                                                              : graph_[node["out"]].shape.size() - 2));
        break;
      case Setting::Type::real:
      case Setting::Type::scaling:
        descriptor.set_number(
            s.attribute, s.type == Setting::Type::real ? DType::f64 : accumulator_of(node.compute_type()),
            node.real(s.name));
    }
  }
}

Backend GraphLowering::subgraph(const std::vector<Backend>& operations) {
  Backend made = Backend::create(plan_, fmt::format("{}_subgraph{}", name_, nodes_made_),
                                 NAMED(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR));
  made.set(NAMED(CUDNN_ATTR_OPERATIONGRAPH_OPS), operations).finalize();
  return made;
}

std::vector<Backend> describe_graph(Plan& plan, const std::string& name, const Graph& graph) {
  GraphLowering lowering(plan, name, graph);
  std::vector<const Node*> nested;
  for (const Node& node : graph.nodes) std::ranges::copy(graph.subgraph_of(node), std::back_inserter(nested));
  std::vector<Backend> nodes;
  for (const Node& node : graph.nodes) {
    if (!contains(nested, &node)) nodes.push_back(lowering.node(node));
  }
  return nodes;
}

void plan_graph_calls(Plan& plan, const std::vector<GraphCall>& calls, bool reuses_plans) {
  std::vector<GraphPlan> plans;
  for (const GraphCall& call : calls) {
    plan.for_graph(call.name, [&] {
      plan.comment(fmt::format("The graph `{}`, and an engine for it.", call.name));
      plans.push_back(plan_graph(plan, call.name,
                                 describe_graph(plan, call.name, call.planned.value_or(call.graph)),
                                 call.engine, call.planned.has_value()));
    });
  }
  for (size_t i = 0; i < calls.size(); ++i)
    plan.for_graph(calls[i].name,
                   [&] { execute_graph(plan, plans[i], execution_of(plan, calls[i], reuses_plans)); });
}

}  // namespace dnnrepro
