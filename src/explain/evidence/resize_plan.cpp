#include "explain/evidence/resize_plan.hpp"

#include <iterator>
#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>
#include <set>
#include <sstream>

#include "model/case/layout.hpp"

namespace dnnrepro {
namespace {

using PlanJson = nlohmann::json;

// Gives new sizes to some of a graph's tensors, and carries them on to the others.
class PlanResizer {
 public:
  explicit PlanResizer(const std::string& text) : plan_(PlanJson::parse(text)) {
    collect(plan_.at("operationGraph"));
  }

  const std::multimap<std::string, PlanJson*>& tensors() const { return tensors_; }
  const std::vector<PlanJson*>& nodes() const { return nodes_; }
  Ints old_sizes(const std::string& name) const { return old_.contains(name) ? old_.at(name) : Ints(); }

  void resize(const std::string& name, const Ints& sizes, const Ints& strides) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) new_[{name, axis}] = sizes[axis];
    resized_.insert(name);
    for (auto [at, end] = tensors_.equal_range(name); at != end; ++at) {
      (*at->second)["dim"] = sizes;
      (*at->second)["stride"] = strides;
    }
  }

  void drop_offsets() { drops_offsets_ = true; }

  std::string finish() {
    for (size_t known = 0; std::exchange(known, new_.size()) != new_.size();) {
      for (const PlanJson* node : nodes_) carry_through(*node);
    }
    for (const auto& [name, tensor] : tensors_) {
      Ints sizes = old_.at(name);
      const Ints order = memory_order(sizes, tensor->at("stride"));
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (new_.contains({name, axis})) sizes[axis] = new_.at({name, axis});
      }
      if (resized_.contains(name) || sizes == old_.at(name)) continue;
      (*tensor)["dim"] = sizes;
      (*tensor)["stride"] = strides_in_order(sizes, order);
    }
    if (drops_offsets_) erase_offsets(plan_["operationGraph"]["tensors"]);
    return plan_.dump();
  }

 private:
  using Axis = std::pair<std::string, size_t>;

  static void erase_offsets(PlanJson& tensors) {
    Strings offsets;
    for (PlanJson& tensor : tensors) {
      if (tensor.contains("isRagged") && tensor["isRagged"].is_array())
        offsets.push_back(tensor["isRagged"][0]["name"]);
      for (const char* key : {"isRagged", "raggedOffsetMultiplier"}) tensor.erase(key);
    }
    std::erase_if(tensors.get_ref<PlanJson::array_t&>(), [&](const PlanJson& tensor) {
      return contains(offsets, tensor["name"].get<std::string>());
    });
  }

  void collect(PlanJson& graph) {
    const auto add = [&](PlanJson& tensor) {
      const Ints sizes = tensor.at("dim");
      if (sizes.empty() || sizes.size() != tensor.at("stride").size() || std::ranges::min(sizes) < 1)
        reject("a tensor with no elements");
      tensors_.emplace(tensor.at("name"), &tensor);
      old_[tensor.at("name")] = sizes;
    };
    for (PlanJson& tensor : graph.at("tensors")) {
      add(tensor);
      if (tensor.contains("isRagged") && tensor["isRagged"].is_array()) add(tensor["isRagged"].at(0));
    }
    for (PlanJson& node : graph.at("nodes")) {
      nodes_.push_back(&node);
      if (node.contains("softmax")) nodes_.push_back(&node["softmax"]);
      if (node.contains("subgraph") && &graph == &plan_["operationGraph"]) collect(node["subgraph"]);
    }
  }

  // Two axes that a node ties together stay equally long.
  void tie(const Axis& a, const Axis& b) {
    const Ints first = old_sizes(a.first);
    const Ints second = old_sizes(b.first);
    if (a.second >= first.size() || b.second >= second.size() || first[a.second] != second[b.second] ||
        first[a.second] == 1)
      return;
    if (new_.contains(a)) new_.emplace(b, new_.at(a));
    if (new_.contains(b)) new_.emplace(a, new_.at(b));
  }

  void tie(const std::string& a, const std::string& b, const Ints& axes_of_b) {
    for (size_t axis = 0; axis < axes_of_b.size(); ++axis) {
      if (axes_of_b[axis] >= 0) tie({a, axis}, {b, axes_of_b[axis]});
    }
  }

  void carry_through(const PlanJson& node) {
    const auto at = [&](const char* key) { return node.value(key, ""); };
    if (node.contains("matC")) {
      const auto rank = std::ssize(old_sizes(at("matC")));
      Ints axes(std::max<int64_t>(rank, 2));
      std::iota(axes.begin(), axes.end(), 0);
      for (const auto& [factor, summed] : {std::pair{"matA", 1}, {"matB", 2}}) {
        Ints kept = axes;
        kept.end()[-summed] = -1;
        tie(at("matC"), at(factor), kept);
      }
    } else if (node.contains("Q")) {
      const std::string scores = node.contains("subgraphInputUid") ? node["subgraphInputUid"].dump() : "";
      for (const std::string& each :
           {scores, node.contains("softmax") ? node["softmax"].value("X", "") : ""}) {
        tie(each, at("Q"), {0, 1, 2});
        if (!node.contains("pageTableK")) tie(each, at("K"), {-1, -1, -1, 2});
      }
    } else if (node.contains("container")) {
      tie(at("Y"), at("pageTable"), {0});
      tie(at("Y"), at("container"), {-1, 1});
    } else if (has_text(at("operation"), "_RESHAPE_")) {
      tie(at("Y"), at("X"), {0, 1, 3, 2});  // in an attention, it is always a transposition
    } else {
      for (const PlanJson& other : node) {
        if (other.is_string()) tie(at("Y"), other, {0, 1, 2, 3, 4});
      }
    }
  }

  PlanJson plan_;
  std::multimap<std::string, PlanJson*> tensors_;
  std::vector<PlanJson*> nodes_;
  std::map<std::string, Ints> old_;
  std::map<Axis, int64_t> new_;
  std::set<std::string> resized_;
  bool drops_offsets_ = false;
};

// False, and the call without its JSON, if that has an unknown form.
bool change_plan(Call& call, const std::function<void(PlanResizer&)>& change) {
  const auto json = std::ranges::find(call.arguments.fields, "planJson", &Argument::name);
  if (json == call.arguments.fields.end()) return false;
  try {
    PlanResizer plan(json->text());
    change(plan);
    json->value = plan.finish();
    return true;
  } catch (const PlanJson::exception&) {  // NOLINT(bugprone-empty-catch): all three are dealt with below
  } catch (const InputError&) {           // NOLINT(bugprone-empty-catch)
  } catch (const IncompleteCall&) {       // NOLINT(bugprone-empty-catch)
  }
  call.arguments.fields.erase(json);
  return false;
}

Ints numbers_in(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<int64_t>(words), {}};
}

// The strides of a slice, which has no gaps, and keeps the order of the axes that are not broadcast.
Ints slice_strides(const Ints& sizes, Ints strides, bool is_ragged) {
  if (is_ragged) {
    const size_t tokens = strides.at(2) == 1 && sizes.at(3) > 1 && strides.at(3) > 1 ? 3 : 2;
    strides[tokens] = INT64_MAX;
  }
  std::vector<size_t> order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t axis) { return axis == 0 ? INT64_MAX : strides[axis]; });
  std::ranges::stable_partition(order, [](size_t axis) { return axis != 0; });
  int64_t next = 1;
  for (const size_t axis : order) {
    if (strides[axis] > 0) strides[axis] = std::exchange(next, checked_product(next, sizes[axis]));
  }
  return strides;
}

void cut_tensor(PlanResizer& plan, const std::string& name, const watcher::Region& region,
                const watcher::Operands& operands) {
  const auto found = plan.tensors().find(name);
  if (found == plan.tensors().end()) reject("a pointer to no tensor");
  Ints sizes = plan.old_sizes(name);
  const Ints strides = found->second->at("stride");
  if (region.is_paged) {
    const watcher::Region& table = operands.regions.at(region.indices);
    sizes[0] = static_cast<int64_t>(table.run_bytes) / std::max<int>(table.element_bytes, 1);
  } else if (region.has_samples || (strides[0] == 0 && sizes[0] == operands.samples)) {
    sizes[0] = 1;
  }
  if (operands.groups > 1 && sizes.size() > 1 && sizes[1] > 1) sizes[1] /= operands.groups;
  plan.resize(name, sizes, slice_strides(sizes, strides, region.offset_bytes != 0));
}

}  // namespace

void apply_overrides(Call& call) {
  constexpr std::string_view kPrefix = "override ";
  const auto is_override = [&](const Argument& field) { return field.name.starts_with(kPrefix); };
  if (std::ranges::none_of(call.arguments.fields, is_override)) return;
  change_plan(call, [&](PlanResizer& plan) {
    for (const Argument& field : call.arguments.fields | std::views::filter(is_override)) {
      const Strings lists = split(field.text(), ';');
      if (lists.size() != 2) throw IncompleteCall{};
      plan.resize(field.name.substr(kPrefix.size()), numbers_in(lists[0]), numbers_in(lists[1]));
    }
  });
  std::erase_if(call.arguments.fields, is_override);
}

bool cut_to_slice(Call& call, const watcher::Operands& operands) {
  return change_plan(call, [&](PlanResizer& plan) {
    for (const PlanJson* node : plan.nodes()) {
      if (has_text(node->value("pointwiseMode", ""), "GEN_INDEX") && node->value("axis", 0) < 2)
        reject("an index of samples or heads");
    }
    for (const Argument& pointer : call.arguments["variantPack"].fields) {
      const auto region =
          std::ranges::find(operands.regions, pointer.address().value_or(0), &watcher::Region::address);
      if (region != operands.regions.end())
        cut_tensor(plan, replace_all(pointer.name, "Uid=", ""), *region, operands);
    }
    plan.drop_offsets();  // one sample's tokens need none
  });
}

}  // namespace dnnrepro
