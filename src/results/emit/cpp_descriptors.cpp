#include "results/emit/cpp_descriptors.hpp"

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

// The arguments of cudnnBackendSetAttribute.
enum : uint8_t { kDescriptor, kAttribute, kType, kCount, kValues };

constexpr char kMark = '@';
constexpr std::string_view kOneDescriptor = "void *";
constexpr std::string_view kPointers = "vector<void *> ";

std::string filled(std::string pattern, const Strings& values) {
  size_t at = 0;
  for (const std::string& value : values) {
    at = pattern.find(kMark, at);
    pattern.replace(at, 1, value);
    at += value.size();
  }
  return pattern;
}

// "TENSOR_UNIQUE_ID" is "id", and "OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC" is "m".
std::string parameter_name(const std::string& attribute) {
  Strings words = split(lower(attribute), '_');
  while (words.size() > 1 && contains(Strings{"desc", "override"}, words.back())) words.pop_back();
  return words.back() == "operator" ? "function" : words.back();
}

}  // namespace

ShortDescriptors::ShortDescriptors(const Plan& plan, std::span<const Step> steps, CppData& data)
    : plan_(plan), data_(data) {
  for (const Step& step : steps) read(step);
  for (const std::string& variable : order_) {
    Descriptor& each = descriptors_.at(variable);
    if (each.kind == "TENSOR") each.name = tensor_name(variable, each.last->graph);
    if (each.kind == "EXECUTION_PLAN" || each.kind == "VARIANT_PACK") each.name = variable;
  }
  share_functions([](const Descriptor& each) { return each.pattern; }, 2,
                  [&](const Descriptor& first) { return function_name(first); });
  // Most of a graph's tensors differ only in their IDs.
  const auto apart_from_id = [](const Descriptor& each) {
    std::string text = each.pattern;
    for (const Value& value : each.values) text += value.name == "id" ? "" : join(value.items) + ";";
    return each.kind == "TENSOR" && each.values.size() > 2 ? text : "";
  };
  share_functions(apart_from_id, 3, [](const Descriptor& first) { return "like_" + first.name; });

  for (const std::string& variable : order_) {
    const Descriptor& each = descriptors_.at(variable);
    if (!each.name.empty())
      statements_[each.last] = fmt::format("void *{} = {};", each.name, expression(each));
  }
  for (const Step& step : steps) {
    const auto* search = std::get_if<EngineSearchSummary>(&step.action);
    if (search == nullptr) continue;
    data_.use_engine_search(plan.tensors(), search->tensor_cores);
    descriptors_.emplace(search->plan.text, Descriptor{.kind = "EXECUTION_PLAN", .name = search->plan.text});
    statements_[&step] =
        fmt::format("void *{} = plan_for(handle, {});", search->plan.text, spelled(search->graph.text));
  }
}

const std::string* ShortDescriptors::statement_for(const Step& step) const {
  const auto found = statements_.find(&step);
  return found == statements_.end() ? nullptr : &found->second;
}

void ShortDescriptors::read(const Step& step) {
  if (const auto* gather = std::get_if<Gather>(&step.action)) gathers_[gather->array] = &step;
  const auto* call = std::get_if<CallStep>(&step.action);
  const std::string function = call != nullptr ? call->function : "";
  if (function == "cudnnBackendCreateDescriptor") {
    data_.use("descriptors");
    if (!contains(graphs_, step.graph)) graphs_.push_back(step.graph);
    descriptors_.emplace(
        call->arguments[1].text.substr(1),
        Descriptor{first_group(data_.by_name(call->arguments[0].text), "BACKEND_(.*)_DESCRIPTOR")});
  } else if (function == "cudnnBackendSetAttribute") {
    read_attribute(*call);
  } else if (function == "cudnnBackendFinalize") {
    Descriptor& done = descriptors_.at(order_.emplace_back(call->arguments[0].text));
    done.pattern = fmt::format("MAKE({}{})", done.kind, done.pattern);
    done.last = &step;
  } else {
    return;
  }
  statements_[&step];
}

void ShortDescriptors::read_attribute(const CallStep& call) {
  Descriptor& owner = descriptors_.at(call.arguments[kDescriptor].text);
  const std::string name = replace_all(data_.by_name(call.arguments[kAttribute].text), "CUDNN_ATTR_", "");
  const std::string type = replace_all(data_.by_name(call.arguments[kType].text), "CUDNN_TYPE_", "");
  const Operand& given = call.arguments[kValues];
  const bool is_descriptor = type == "BACKEND_DESCRIPTOR";
  Value value{"", parameter_name(name), {}};
  std::string pattern =
      is_descriptor ? fmt::format("DESC({}, @)", name) : fmt::format("SET({}, {}, @)", name, type);

  if (gathers_.contains(given.variable)) {
    const Step* step = gathers_.at(given.variable);
    const std::vector<Operand>& pointers = std::get<Gather>(step->action).pointers;
    // What cuDNN reads as a structure, and reads later, stays where it is.
    const bool is_list = pointers.size() == call.arguments[kCount].constant;
    if (is_list) statements_[step];
    if (!is_list) data_.use("address");
    if (!is_list) pattern = fmt::format("ADDRESS({}, @)", name);
    value.type = is_list ? kPointers : "void **";
    value.items = is_list ? map_each(pointers, &Operand::text) : Strings{given.text};
  } else if (given.text.starts_with('&')) {
    value = {type == "HANDLE" ? "cudnnHandle_t " : std::string(kOneDescriptor),
             value.name,
             {given.text.substr(1)}};
  } else if (type == "INT64") {
    const std::string& bytes = plan_.variables()[given.variable].initial_bytes;
    Ints numbers(call.arguments[kCount].constant);
    std::memcpy(numbers.data(), bytes.data(), bytes.size());
    pattern = fmt::format("INTS({}, @)", name);
    value = {"Ints ", value.name, map_each(numbers, [](int64_t number) { return std::to_string(number); })};
  } else if (const auto number = first_match(given.text, R"(^std::vector<(\w+)>\(1, (.*)\)\.data\(\)$)")) {
    value = {
        number->groups[0] + " ", value.name, {fmt::format("{}({})", number->groups[0], number->groups[1])}};
  } else {
    value = {"int ", value.name, {data_.by_name(first_group(given.text, R"(\{(.*)\})"))}};
  }

  // A node's own settings, such as a pointwise mode, are a descriptor apart. Here they are a part of the
  // node.
  const auto part =
      is_descriptor && value.items.size() == 1 ? descriptors_.find(value.items[0]) : descriptors_.end();
  if (part != descriptors_.end() && part->first.ends_with("_part")) {
    owner.pattern += ", " + filled(pattern, {part->second.pattern});
    append(owner.values, part->second.values);
    std::erase(order_, part->first);
    return;
  }
  owner.pattern += ", " + pattern;
  owner.values.push_back(std::move(value));
}

// Makes a function of each group, whose parameters are the values that differ within it.
void ShortDescriptors::share_functions(const std::function<std::string(const Descriptor&)>& group_of,
                                       size_t fewest,
                                       const std::function<std::string(const Descriptor&)>& name_for) {
  std::map<std::string, std::vector<Descriptor*>> groups;
  Strings in_order;
  for (const std::string& variable : order_) {
    Descriptor& each = descriptors_.at(variable);
    const std::string key = group_of(each);
    if (!groups.contains(key)) in_order.push_back(key);
    groups[key].push_back(&each);
  }
  // The plainest way to make a kind gets its plain name.
  std::ranges::stable_sort(in_order, {},
                           [&](const std::string& key) { return groups[key][0]->values.size(); });
  for (const std::string& key : in_order) {
    const std::vector<Descriptor*>& group = groups[key];
    if (key.empty() || group.size() < fewest || group[0]->kind == "OPERATIONGRAPH") continue;
    Descriptor body = *group[0];
    const std::string& function = function_names_.emplace_back(name_for(body));
    Strings parameters;
    std::vector<std::vector<Value>> arguments(group.size());
    for (size_t i = 0; i < body.values.size(); ++i) {
      Value& value = body.values[i];
      const auto all = [&](const auto& holds) {
        return std::ranges::all_of(group,
                                   [&](const Descriptor* each) { return holds(each->values[i].items); });
      };
      const bool is_variable = has_text(value.type, "*") || value.type == "cudnnHandle_t ";
      if (!is_variable && all([&](const Strings& items) { return items == value.items; })) continue;
      if (value.type == "Ints " && all([](const Strings& items) { return items.size() == 1; }))
        value.type = "int64_t ";
      const auto is_taken = [&](const std::string& other) {
        return other.ends_with(" " + value.name) || other.ends_with("*" + value.name);
      };
      if (std::ranges::any_of(parameters, is_taken)) value.name += std::to_string(i);
      parameters.push_back(value.type + value.name);
      for (size_t use = 0; use < group.size(); ++use)
        arguments[use].push_back({value.type, value.name, group[use]->values[i].items});
      value = {"", value.name, {value.name}};
    }
    functions_ += wrapped_statement(
        fmt::format("void *{}({}) {{ return {}; }}", function, join(parameters), expression(body)), 0);
    for (size_t use = 0; use < group.size(); ++use) {
      group[use]->pattern = fmt::format("{}({})", function, join(Strings(parameters.size(), {kMark})));
      group[use]->values = arguments[use];
      group[use]->is_call = true;
    }
  }
}

// "pointwise"; and for another way to make that kind, with its last attribute that sets it apart:
// "tensor_virtual".
std::string ShortDescriptors::function_name(const Descriptor& descriptor) const {
  const std::string plain = lower(replace_all(descriptor.kind, "OPERATION_", ""));
  std::string name = plain;
  for (const Value& value : descriptor.values) {
    const bool is_new = !first_match(functions_, "_" + upper(value.name) + "(_OVERRIDE)?(_DESC)?,");
    if (is_new && contains(function_names_, plain)) name = plain + "_" + value.name;
  }
  const std::string stem = name;
  for (int number = 2; contains(function_names_, name); ++number) name = stem + std::to_string(number);
  return name;
}

// "forward_q_desc" is "q_desc", or with several graphs "q_1".
std::string ShortDescriptors::tensor_name(const std::string& variable, const std::string& graph) const {
  std::string name = variable.substr(graph.size() + 1);
  if (graphs_.size() > 1)
    name.replace(name.rfind('_') + 1, name.size(),
                 std::to_string(std::ranges::find(graphs_, graph) - graphs_.begin() + 1));
  while (find_by(plan_.variables(), &Variable::name, name) != nullptr) name += '_';
  return name;
}

std::string ShortDescriptors::expression(const Descriptor& descriptor) const {
  Strings values;
  for (const Value& value : descriptor.values) {
    const std::string items =
        join(map_each(value.items, [&](const std::string& item) { return spelled(item); }));
    const bool are_buffers = value.type == kPointers && !defines(value.items[0]);
    if (descriptor.is_call) {
      values.push_back(value.type == kPointers || value.type == "Ints " ? "{" + items + "}" : items);
    } else {
      values.push_back(are_buffers ? "vector<void *>{" + items + "}" : items);
    }
  }
  return filled(descriptor.pattern, values);
}

std::string ShortDescriptors::spelled(const std::string& item) const {
  const auto found = descriptors_.find(item);
  return found == descriptors_.end()  ? item
         : found->second.name.empty() ? expression(found->second)
                                      : found->second.name;
}

}  // namespace dnnrepro
