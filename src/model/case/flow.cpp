#include "model/case/flow.hpp"

#include <nlohmann/json.hpp>

#include "model/case/param.hpp"
#include "model/case/yaml.hpp"

namespace dnnrepro {

// Plain where no YAML reader could take it for anything but this text; otherwise quoted.
std::string yaml_text(const std::string& text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains(std::string_view(" _-./()'="), c);
  };
  const bool starts_plainly = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
  const bool reserved = contains(Strings{"null", "true", "false", "yes", "no", "on", "off"}, lower(text));
  if (starts_plainly && !reserved && text.back() != ' ' && std::ranges::all_of(text, plain)) return text;
  return replace_all(json_text(text, -1), kNoBreakSpace, "\\u00a0");
}

std::string flow_map(const Fields& fields) {
  Strings pairs;
  for (const auto& [key, value] : fields) pairs.push_back(fmt::format("{}: {}", key, value));
  return fmt::format("{{{}}}", join(pairs));
}

std::string flow_list(const Strings& texts) { return value_text(map_each(texts, yaml_text)); }

}  // namespace dnnrepro
