#pragma once

#include "case/node.hpp"
#include "case/param.hpp"

namespace dnnrepro {

// Read values as people write them: any letter case, other names, 65_536, quoted numbers.
// They throw InputError.
std::string read_text(const Node& node);
int64_t read_integer(const Node& node);
double read_real(const Node& node);
std::string read_choice(const Node& node, const Words& choices);
Value read_value(const Node& node, const Param& param);

// A list's items; a lone value is a list of one, and no value a list of none.
template <class Reader>
auto read_list(const Node& node, Reader read) {
  std::vector<decltype(read(node))> values;
  if (node.kind == Node::Kind::scalar || node.kind == Node::Kind::map) values.push_back(read(node));
  for (const Node::Pointer& item : node.items) values.push_back(read(*item));
  return values;
}

}  // namespace dnnrepro
