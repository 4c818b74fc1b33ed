#include "results/knowledge/known_problem.hpp"

#include "model/case/scalars.hpp"
#include "model/case/schema.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {
namespace {

Condition read_condition(const YamlNode::Entry& entry) {
  const YamlNode& node = *entry.value;
  if (node.kind != YamlNode::Kind::map) return {entry.key, read_list(node, read_text)};
  const KnowledgeRow row(node, {"from", "modulo", "is", "given"});
  const auto number = [&](const char* key, int64_t fallback) {
    return row.find(key) != nullptr ? read_integer(*row.find(key)) : fallback;
  };
  return {
      entry.key, {}, number("from", 0), number("modulo", 0), number("is", -1), row.find("given") != nullptr};
}

KnownProblem read_problem(const YamlNode& node, KnownProblem::Kind kind) {
  const KnowledgeRow row(node, {"cases", "what", "source", "symptom", "tensors", "when", "seen", "since",
                                "fixed_in", "workarounds"});
  KnownProblem problem{.kind = kind,
                       .cases = row.texts("cases"),
                       .what = row.text("what"),
                       .source = row.text_or_empty("source"),
                       .symptom = row.text("symptom"),
                       .tensors = row.texts("tensors"),
                       .seen = row.texts("seen"),
                       .since = Version::parse(row.text_or_empty("since")),
                       .fixed_in = Version::parse(row.text_or_empty("fixed_in"))};
  problem.op = split(problem.cases.at(0), '/').at(0);
  if (const YamlNode* when = row.find("when"))
    std::ranges::transform(when->entries, std::back_inserter(problem.conditions), read_condition);
  if (const YamlNode* list = row.find("workarounds")) problem.own_workarounds = read_workarounds(*list);
  return problem;
}

Ints numbers_of(const Case& c, const std::string& key) {
  if (key == "elements") return {element_count(c.integers("shape"))};
  const size_t bracket = key.find('[');
  Ints numbers = c.integers(key.substr(0, bracket));
  if (bracket == std::string::npos) return numbers;
  const size_t entry = std::stoul(key.substr(bracket + 1));
  return entry < numbers.size() ? Ints{numbers[entry]} : Ints();
}

}  // namespace

bool Condition::holds_for(int64_t number) const {
  if (given) return false;  // a number alone does not say what the default is
  if (!values.empty()) return contains(values, std::to_string(number));
  return number >= from &&
         (modulo == 0 || (remainder < 0 ? number % modulo != 0 : number % modulo == remainder));
}

bool Condition::holds_for(const Case& c) const {
  if (given) return c.params.contains(key);
  const Ints numbers = numbers_of(c, key);
  if (numbers.empty())
    return !values.empty() && c.schema->find_param(key) != nullptr &&
           contains(values, value_text(c.value(key)));
  return std::ranges::any_of(numbers, [&](int64_t number) { return holds_for(number); });
}

bool KnownProblem::fits(const Case& c) const {
  return c.op() == op && !conditions.empty() &&
         std::ranges::all_of(conditions, [&](const Condition& each) { return each.holds_for(c); });
}

std::vector<Workaround> KnownProblem::workarounds() const {
  std::vector<Workaround> all = own_workarounds;
  std::ranges::move(switches_for(op), std::back_inserter(all));
  if (fixed_in) {
    all.push_back({fmt::format("Use cuDNN {} or later.", fixed_in->text())});
  } else if (since) {
    all.push_back({fmt::format("Use a cuDNN from before {}.", since->text())});
  }
  return all;
}

const std::vector<KnownProblem>& known_problems() {
  static const std::vector<KnownProblem> problems = [] {
    std::vector<KnownProblem> all;
    for (const auto& [file, kind] :
         {std::pair{"defects", KnownProblem::Kind::defect}, {"limits", KnownProblem::Kind::limit}}) {
      for (const YamlNode::Pointer& row : knowledge_file(file).items) all.push_back(read_problem(*row, kind));
    }
    return all;
  }();
  return problems;
}

const KnownProblem* known_problem_shown_by(const std::string& built_in_id) {
  for (const KnownProblem& problem : known_problems()) {
    if (contains(problem.cases, built_in_id.substr(0, built_in_id.find(':')))) return &problem;
  }
  return nullptr;
}

}  // namespace dnnrepro
