#pragma once

#include "model/case/param.hpp"
#include "model/case/yaml.hpp"

namespace dnnrepro {

// Read values as people write them: any letter case, other names, 65_536, quoted numbers.
// They throw InputError.
std::string read_text(const YamlNode& node);
int64_t read_integer(const YamlNode& node);
double read_real(const YamlNode& node);
std::string read_choice(const YamlNode& node, const Strings& choices, const OtherNames& other_names = {});
Value read_value(const YamlNode& node, const Param& param);

// A list's items; a lone value is a list of one, and no value a list of none.
template <class Reader>
auto read_list(const YamlNode& node, Reader read) {
  std::vector<decltype(read(node))> values;
  if (node.kind == YamlNode::Kind::scalar || node.kind == YamlNode::Kind::map) values.push_back(read(node));
  for (const YamlNode::Pointer& item : node.items) values.push_back(read(*item));
  return values;
}

}  // namespace dnnrepro
