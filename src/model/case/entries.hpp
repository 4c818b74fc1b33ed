#pragma once

#include "model/case/yaml.hpp"

namespace dnnrepro {

// Runs `read`, and blames the entry for any bad input that has no line yet.
template <class Reader>
void blaming(const YamlNode::Entry& entry, Reader read) {
  try {
    read();
  } catch (const LineError& error) {
    throw LineError(error.line(), fmt::format("{}: {}", entry.key, error.what()));
  } catch (const InputError& error) {
    throw LineError(entry.line, fmt::format("{}: {}", entry.key, error.what()));
  }
}

template <class Reader>
void for_each_entry(const YamlNode& map, Reader read) {
  if (map.kind == YamlNode::Kind::scalar || map.kind == YamlNode::Kind::list)
    reject("needs a map, as in {{key: value}}");
  for (const YamlNode::Entry& entry : map.entries) blaming(entry, [&] { read(entry.key, *entry.value); });
}

[[noreturn]] inline void reject_unknown_key(const std::string& key, const Strings& valid) {
  if (has_text(key, ":")) reject("unknown key; YAML needs a space after the colon");
  if (key.find_first_not_of("0123456789") == std::string::npos)
    reject("unknown key; write thousands as 65_536, since a comma ends a value");
  reject("unknown key; {}", suggest(key, valid));
}

}  // namespace dnnrepro
