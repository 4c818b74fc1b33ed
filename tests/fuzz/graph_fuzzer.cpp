// Any `tensors` and `nodes` are refused with an InputError, or print and load again unchanged, and can be
// computed and shrunk.
#include <cstdlib>

#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "model/case/yaml.hpp"
#include "reference/graph/exercise.hpp"

namespace dnnrepro {
namespace {

// Nothing for a text with any other key, such as one that names a data file.
std::vector<Case> accepted_graphs(const std::string& text) {
  try {
    for (const YamlNode::Pointer& document : parse_yaml(text)) {
      if (document->entries.size() != 3 || document->find("op") == nullptr ||
          document->find("tensors") == nullptr || document->find("nodes") == nullptr)
        return {};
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
  for (const Case& c : accepted_graphs({reinterpret_cast<const char*>(data), size})) {
    if (case_yaml(parse_cases(case_yaml(c), all_ops()).at(0)) != case_yaml(c)) std::abort();
    test::exercise_graph(c);
  }
  return 0;
}
