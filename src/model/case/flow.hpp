#pragma once

#include "base/text.hpp"

namespace dnnrepro {

// Writing YAML's one-line forms. A field's value is already spelled.
using Fields = std::vector<std::pair<std::string, std::string>>;

std::string yaml_text(const std::string& text);
std::string flow_map(const Fields& fields);
std::string flow_list(const Strings& texts);

}  // namespace dnnrepro
