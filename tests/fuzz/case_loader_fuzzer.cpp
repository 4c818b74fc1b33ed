// Any text is refused with an InputError, or gives cases that print and load again unchanged.
#include <cstdlib>

#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "model/case/yaml.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

bool names_a_file(const YamlNode& node) {
  const auto in_item = [](const YamlNode::Pointer& item) { return names_a_file(*item); };
  const auto in_entry = [](const YamlNode::Entry& e) { return e.key == "file" || names_a_file(*e.value); };
  return std::any_of(node.items.begin(), node.items.end(), in_item) ||
         std::any_of(node.entries.begin(), node.entries.end(), in_entry);
}

// Nothing for a text that names a data file: a fuzzer must not open whatever path it makes up.
std::vector<Case> accepted_cases(const std::string& text) {
  try {
    for (const YamlNode::Pointer& document : parse_yaml(text)) {
      if (names_a_file(*document)) return {};
    }
    return parse_cases(text, all_ops());
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace
}  // namespace dnnrepro

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  for (const Case& c : accepted_cases({reinterpret_cast<const char*>(data), size})) {
    const Case again = parse_cases(case_yaml(c), all_ops()).at(0);
    if (case_yaml(again) != case_yaml(c) || fingerprint(again) != fingerprint(c)) std::abort();
  }
  return 0;
}
