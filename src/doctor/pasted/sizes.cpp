// The sizes that a pasted text gives for the op that failed.

#include <cmath>

#include "base/pattern.hpp"
#include "doctor/pasted/pasted.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostSizes = 200;

// What the frameworks mean by each axis of an op's input. An RNN's steps come first or second.
Strings axes_of(const std::string& op, size_t rank) {
  if (op == "attention" && rank == 4) return {"batch", "heads", "kv_len", "head_size"};
  if (op == "ctc" && rank == 3) return {"time", "batch", "classes"};
  if (op == "rnn" && rank == 3) return {"time", "time"};
  return {};
}

int64_t size_in(std::string digits) {
  std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
  return std::stoll(digits);
}

// Empty unless every entry is a number or a known variable.
Ints shape_in(const std::string& list, const std::map<std::string, int64_t>& variables) {
  Ints sizes;
  for (const std::string& piece : split(list, ',')) {
    const std::string entry(trim(piece));
    const auto variable = variables.find(entry);
    if (variable == variables.end() && !first_match(entry, R"(^\d[\d_]*$)")) return {};
    sizes.push_back(variable != variables.end() ? variable->second : size_in(entry));
  }
  return sizes;
}

}  // namespace

void read_sizes(const std::string& text, Machine& machine) {
  const auto add = [&](const std::string& key, int64_t size) {
    Ints& known = machine.sizes[key];
    if (known.size() < kMostSizes && !contains(known, size)) known.push_back(size);
  };
  const auto first_matches = [&](const std::string& pattern) {
    std::vector<Match> matches;
    for (size_t from = 0; std::optional<Match> match = first_match(text, pattern, from);) {
      from = match->at + match->size;
      matches.push_back(std::move(*match));
      if (matches.size() == kMostSizes) break;
    }
    return matches;
  };
  for (const KnowledgeRow& named : knowledge_rows("phrases", "sizes", "keys words")) {
    for (const Match& match :
         first_matches(R"(\b(?:)" + named.text("words") +
                       R"()(?: (?:of|is|to))?[ :=]{1,3}(\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12})\b)")) {
      for (const std::string& key : named.texts("keys")) add(key, size_in(match.groups[0]));
    }
  }
  // A snippet often names its sizes first: "L, D = 704, 64".
  std::map<std::string, int64_t> variables;
  for (
      const Match& match : first_matches(
          R"((?m:^)(\w{1,20}(?:, ?\w{1,20}){0,7}) ?= ?(\d[\d_]{0,11}(?:, ?\d[\d_]{0,11}){0,7})(?= ?(?:\n|#|$)))")) {
    const Strings names = split(match.groups[0], ',');
    const Strings values = split(match.groups[1], ',');
    for (size_t i = 0; i < std::min(names.size(), values.size()); ++i)
      variables[std::string(trim(names[i]))] = size_in(values[i]);
  }
  // Only what is marked as a shape: a kernel's size or a stride is a list of numbers too.
  for (const Match& match : first_matches(
           R"(\b(?:randn?|zeros|ones|empty|size|shape|normal|uniform|[qkv])(?: of| is)?[ :=]{0,3}[(\[]{1,2})"
           R"((\w{1,18}(?:, ?\w{1,18}\b(?!=)){1,8}))")) {
    const Ints sizes = shape_in(match.groups[0], variables);
    const Strings axes = axes_of(machine.failed_op, sizes.size());
    double elements = 1;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      add("shape[" + std::to_string(axis) + "]", sizes[axis]);
      if (axis < axes.size()) add(axes[axis], sizes[axis]);
      elements *= static_cast<double>(sizes[axis]);
    }
    if (!sizes.empty()) add("elements", static_cast<int64_t>(std::fmin(elements, 1e18)));
  }
}

}  // namespace dnnrepro
