#include "results/emit/focus.hpp"

#include "ops/op.hpp"

namespace dnnrepro {
namespace {

std::vector<Focus> seen_focuses(const Case& c, const Result& result) {
  if (const Failure failure = result.failure.value_or(Failure()); result.observed != Verdict::wrong)
    return {{.kind = Focus::Kind::call, .function = failure.call, .graph = failure.graph}};
  if (has_text(result.signature(), "unstable"))
    reject("one run cannot show that the bits differ between runs");
  std::vector<Focus> focuses;
  for (const TensorCheck& check : result.tensors) {
    if (check.ok()) continue;
    Focus focus{.tensor = check.name, .slice = known_slice(c, check.name)};
    if (!check.worst.empty()) focus.worst = check.worst[0].at;
    if (check.problem == "non-finite") focus.kind = Focus::Kind::finiteness;
    focuses.push_back(std::move(focus));
  }
  std::ranges::stable_sort(focuses, {}, &Focus::kind);
  // An input that one call changed makes the outputs of the next wrong.
  std::ranges::stable_partition(focuses, [&](const Focus& focus) {
    return find_by(result.tensors, &TensorCheck::name, focus.tensor)->problem == "changed";
  });
  return focuses;
}

std::vector<Focus> known_focuses(const Case& c, const Known& known) {
  if (known.verdict != "wrong") return {{.kind = Focus::Kind::call, .function = known.call}};
  std::vector<Focus> focuses;
  for (const std::string& tensor : known.tensors) {
    const Symptom* symptom =
        first_where(known.symptoms, [&](const Symptom& each) { return contains(each.tensors, tensor); });
    const bool is_nan = symptom != nullptr && symptom->kinds == Strings{"non-finite"};
    focuses.push_back({.kind = is_nan ? Focus::Kind::finiteness : Focus::Kind::values,
                       .tensor = tensor,
                       .slice = known_slice(c, tensor)});
  }
  return focuses;
}

}  // namespace

std::vector<Focus> focuses_of(const Case& c, const std::optional<Observation>& seen) {
  std::vector<Focus> focuses;
  if (seen && is_failure(seen->result.observed) && !seen->result.blames_environment()) {
    focuses = seen_focuses(c, seen->result);
  } else if (c.known) {
    focuses = known_focuses(c, *c.known);
  } else if (!c.expect.empty()) {
    focuses = {{.kind = Focus::Kind::call}};
  }
  if (!focuses.empty()) return focuses;
  for (const std::string& output : op_of(c).main_outputs(c))
    focuses.push_back({.tensor = output, .is_guess = true});
  return focuses;
}

bool takes_any_values(const Case& c, const Focus& focus) {
  constexpr double kLeastBytesOfASizeLimit = 1 << 18;
  return focus.kind == Focus::Kind::call &&
         (c.known || !c.expect.empty() || tensor_bytes(c) >= kLeastBytesOfASizeLimit);
}

Strings short_heading(const Case& c, const std::optional<Observation>& seen, const Focus& focus) {
  Strings lines = heading_lines(c, seen);
  lines.erase(lines.begin() + 1);  // the case itself, which the program spells out
  if (focus.is_guess)
    lines.push_back(fmt::format("No failure is known, so this checks {} alone.", focus.tensor));
  return lines;
}

}  // namespace dnnrepro
