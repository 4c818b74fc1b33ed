#include "results/emit/cpp_descriptors.hpp"

#include <fmt/core.h>

#include "base/pattern.hpp"
#include "results/emit/wrap.hpp"

namespace dnnrepro {
namespace {

// The arguments of cudnnBackendSetAttribute.
enum : uint8_t { kDescriptor, kAttribute, kType, kCount, kValues };

// How an attribute's value passes through a parameter.
struct Setting {
  const CallStep* call;
  std::string type;
  std::string argument;
};

// Create, set each attribute, and finalise.
struct Making {
  const Step* first;
  std::string kind;
  std::string variable;
  std::vector<Setting> settings{};
};

const CallStep* call_of(const Step& step, std::string_view function) {
  const auto* call = std::get_if<CallStep>(&step.action);
  return call != nullptr && call->function == function ? call : nullptr;
}

std::optional<Setting> setting_of(const CallStep& call) {
  const std::string& text = call.arguments[kValues].text;
  if (text.starts_with('&') && call.arguments[kType].text == "CUDNN_TYPE_BACKEND_DESCRIPTOR")
    return Setting{&call, "void *", text.substr(1)};
  if (const auto list = first_match(text, R"(^std::vector<int64_t>(\{.*\})\.data\(\)$)"))
    return Setting{&call, "std::vector<int64_t> ", list->groups[0]};
  if (const auto enumerator = first_match(text, R"(^std::vector\{(\w+)\}\.data\(\)$)"))
    return Setting{&call, "int ", enumerator->groups[0]};
  if (const auto number = first_match(text, R"(^std::vector<(\w+)>\(1, (.*)\)\.data\(\)$)"))
    return Setting{&call, number->groups[0] + " ", number->groups[1]};
  return std::nullopt;
}

std::optional<Making> making_at(std::span<const Step> steps) {
  const CallStep* create = call_of(steps.front(), "cudnnBackendCreateDescriptor");
  if (create == nullptr) return std::nullopt;
  Making making{&steps.front(), create->arguments[0].text, create->arguments[1].text.substr(1)};
  for (const Step& step : steps.subspan(1)) {
    const CallStep* finalize = call_of(step, "cudnnBackendFinalize");
    const CallStep* call = finalize != nullptr ? finalize : call_of(step, "cudnnBackendSetAttribute");
    if (call == nullptr || call->arguments[kDescriptor].text != making.variable) break;
    if (finalize != nullptr) return making;
    const std::optional<Setting> setting = setting_of(*call);
    if (!setting) break;
    making.settings.push_back(*setting);
  }
  return std::nullopt;
}

std::string signature_of(const Making& making) {
  std::string signature = making.kind;
  for (const Setting& each : making.settings)
    signature += each.call->arguments[kAttribute].text + each.call->arguments[kType].text + each.type;
  return signature;
}

// "CUDNN_ATTR_TENSOR_STRIDES" of the kind "tensor" is "strides".
std::string parameter_name(const Setting& setting, const std::string& kind) {
  const std::string name = lower(replace_all(setting.call->arguments[kAttribute].text, "CUDNN_ATTR_", ""));
  return name.starts_with(kind + "_") && !name.ends_with("_operator") ? name.substr(kind.size() + 1) : name;
}

}  // namespace

std::string set_statement(const std::string& descriptor, const CallStep& call,
                          const std::string& count_and_values) {
  return fmt::format("SET({}, {}, {}, {});", descriptor,
                     replace_all(call.arguments[kAttribute].text, "CUDNN_ATTR_", ""),
                     replace_all(call.arguments[kType].text, "CUDNN_TYPE_", ""), count_and_values);
}

DescriptorFunctions::DescriptorFunctions(std::span<const Step> steps) {
  std::map<std::string, std::vector<Making>> ways;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const std::optional<Making> making = making_at(steps.subspan(i)))
      ways[signature_of(*making)].push_back(*making);
  }
  std::map<std::string, int> ways_of_kind;
  for (const auto& [signature, makings] : ways) {
    if (makings.size() < 2) continue;
    const Making& model = makings.front();
    const std::string kind = lower(first_group(model.kind, "CUDNN_BACKEND_(.*)_DESCRIPTOR"));
    const int number = ++ways_of_kind[kind];
    const std::string function = fmt::format("make_{}{}", kind, number == 1 ? "" : std::to_string(number));
    Strings parameters;
    std::vector<Strings> arguments(makings.size());
    std::string body =
        wrapped_statement(fmt::format("CHECK(cudnnBackendCreateDescriptor({}, &made));", model.kind), 2);
    for (size_t i = 0; i < model.settings.size(); ++i) {
      const Setting& setting = model.settings[i];
      std::string values =
          setting.call->arguments[kCount].text + ", " + setting.call->arguments[kValues].text;
      const auto differs = [&](const Making& other) {
        return other.settings[i].argument != setting.argument;
      };
      if (setting.type == "void *" || std::ranges::any_of(makings, differs)) {
        const std::string name = parameter_name(setting, kind);
        parameters.push_back(setting.type + name);
        values =
            setting.type.starts_with("std::") ? fmt::format("{0}.size(), {0}.data()", name) : "1, &" + name;
        for (size_t use = 0; use < makings.size(); ++use)
          arguments[use].push_back(makings[use].settings[i].argument);
      }
      body += wrapped_statement(set_statement("made", *setting.call, values), 2);
    }
    definitions_ += wrapped_statement(fmt::format("void *{}({}) {{", function, join(parameters)), 0) +
                    "  void *made;\n" + body + "  CHECK(cudnnBackendFinalize(made));\n  return made;\n}\n";
    for (size_t use = 0; use < makings.size(); ++use)
      uses_[makings[use].first] = {
          model.settings.size() + 2,
          fmt::format("{} = {}({});", makings[use].variable, function, join(arguments[use]))};
  }
}

const DescriptorFunctions::Use* DescriptorFunctions::use_at(const Step& first) const {
  const auto found = uses_.find(&first);
  return found == uses_.end() ? nullptr : &found->second;
}

}  // namespace dnnrepro
