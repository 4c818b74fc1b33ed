#include "results/knowledge/known_problem.hpp"

#include "model/case/scalars.hpp"
#include "model/case/schema.hpp"
#include "model/case/status.hpp"
#include "results/check/verdict.hpp"
#include "results/knowledge/files.hpp"

namespace dnnrepro {
namespace {

Condition read_condition(const YamlNode::Entry& entry) {
  const YamlNode& node = *entry.value;
  if (node.kind != YamlNode::Kind::map) return {entry.key, read_list(node, read_text)};
  const KnowledgeRow row(node, {"from", "modulo", "is", "given", "has"});
  return {entry.key,
          {},
          row.number("from"),
          row.number("modulo"),
          row.number("is", -1),
          row.is_true("given"),
          row.texts("has")};
}

KnownProblem read_problem(const YamlNode& node, KnownProblem::Kind kind) {
  const KnowledgeRow row(node,
                         {"cases", "also", "what", "breaks", "source", "symptom", "call", "tensors", "value",
                          "expected_below", "needs_data", "when", "since", "fixed_in", "workarounds"});
  KnownProblem problem{.kind = kind,
                       .cases = row.texts("cases"),
                       .also = row.texts("also"),
                       .what = row.text("what"),
                       .breaks = row.text_or_empty("breaks"),
                       .source = row.text_or_empty("source"),
                       .symptom = row.text("symptom"),
                       .call = row.text_or_empty("call"),
                       .tensors = row.texts("tensors"),
                       .since = Version::parse(row.text_or_empty("since")),
                       .fixed_in = Version::parse(row.text_or_empty("fixed_in"))};
  problem.op = split(problem.cases.at(0), '/').at(0);
  problem.history = history_of(measurements(), problem.cases, is_refusal(problem.symptom));
  problem.needs_data = row.find("needs_data") != nullptr;
  if (const YamlNode* values = row.find("value")) problem.values = read_list(*values, read_real);
  if (const YamlNode* bound = row.find("expected_below")) problem.expected_below = read_real(*bound);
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

bool accounts_for(const KnownProblem& problem, const TensorCheck& check) {
  const Element worst = check.worst.empty() ? Element() : check.worst[0];
  const auto is_held = [&](double value) {
    return static_cast<float>(value) == static_cast<float>(worst.value);
  };
  return (problem.tensors.empty() || contains(problem.tensors, check.name)) &&
         (problem.symptom == "wrong" || (problem.symptom == "nan" && check.problem == "non-finite")) &&
         (problem.values.empty() || std::ranges::any_of(problem.values, is_held)) &&
         (std::isinf(problem.expected_below) || worst.expected < problem.expected_below);
}

Strings advice_on(const KnownProblem& problem) {
  Strings lines{fmt::format("this looks like the known {} {}: {}",
                            problem.kind == KnownProblem::Kind::defect ? "defect" : "limit", problem.cases[0],
                            problem.what)};
  for (const std::string& text : workaround_texts(problem.own_workarounds, ""))
    lines.push_back("workaround: " + text);
  return lines;
}

bool accounts_for_failed_call(const KnownProblem& problem, const Result& result, Version cudnn) {
  if (!result.failure || !(problem.call.empty() || problem.call == result.failure->call)) return false;
  return result.observed == Verdict::crash
             ? problem.symptom == "crash"
             : std::ranges::any_of(statuses_meant(*result.failure, cudnn), [&](const std::string& status) {
                 return same_status_category(problem.symptom, status);
               });
}

// The defect that this built-in case was measured to meet on this release, if it has just done so again.
const KnownProblem* defect_on_the_way(const Case& c, const Result& result, Version cudnn) {
  if (!history_of(measurements(), {c.id}, false).surely_affects(cudnn)) return nullptr;
  return first_where(known_problems(), [&](const KnownProblem& problem) {
    const auto is_explained = [&](const TensorCheck& check) {
      return check.ok() ||
             (contains(Strings{"value", "non-finite"}, check.problem) && accounts_for(problem, check));
    };
    return contains(problem.also, c.id.substr(0, c.id.find(':'))) && problem.applies_to(cudnn) &&
           (result.failure ? accounts_for_failed_call(problem, result, cudnn)
                           : std::ranges::all_of(result.tensors, is_explained));
  });
}

// Whether the measured releases have an engine for this built-in case only from a later one on.
bool is_lacking(const Case& c, const Result& result, Version cudnn) {
  if (c.known || !result.failure || result.failure->call != "cudnnBackendFinalize" ||
      !same_status_category("NOT_SUPPORTED", result.failure->status))
    return false;
  const History history = history_of(measurements(), {c.id}, true);
  return cudnn < history.fixed_in() && history.may_affect(cudnn);
}

}  // namespace

bool Condition::holds_for(int64_t number) const {
  if (given) return false;  // a number alone does not say what the default is
  if (!values.empty()) return contains(values, std::to_string(number));
  return number >= from &&
         (modulo == 0 || (remainder < 0 ? number % modulo != 0 : number % modulo == remainder));
}

bool Condition::holds_for(const Case& c) const {
  if (given) return key == "offset" ? !c.offsets.empty() : c.params.contains(key);
  if (!has.empty())
    return std::ranges::any_of(
        has, [&](const std::string& word) { return has_text(value_text(c.value(key)), word); });
  const Ints numbers = numbers_of(c, key);
  if (numbers.empty())
    return !values.empty() && c.schema->find_param(key) != nullptr &&
           contains(values, value_text(c.value(key)));
  return std::ranges::any_of(numbers, [&](int64_t number) { return holds_for(number); });
}

bool KnownProblem::fits(const Case& c) const {
  return c.op() == op && !(conditions.empty() && values.empty()) &&
         std::ranges::all_of(conditions, [&](const Condition& each) { return each.holds_for(c); });
}

bool KnownProblem::applies_to(Version cudnn) const {
  return (!since || cudnn >= *since) && (!fixed_in || cudnn < *fixed_in) && reaches_back_to(cudnn.major) &&
         history.may_affect(cudnn);
}

Strings KnownProblem::seen() const {
  Strings versions;
  std::ranges::transform(history.shown_by, std::back_inserter(versions), &Version::text);
  return versions;
}

std::vector<Workaround> KnownProblem::workarounds(const std::optional<Workaround>& other_release,
                                                  bool may_upgrade) const {
  std::vector<Workaround> all = own_workarounds;
  std::ranges::move(switches_for(op), std::back_inserter(all));
  if (other_release) {
    all.push_back(*other_release);
  } else if (const std::optional<Version> free = first_free_release()) {
    if (may_upgrade) all.push_back({fmt::format("Use cuDNN {} or later.", free->text())});
  } else if (since) {
    all.push_back(
        {fmt::format("Use a cuDNN from before {}, with a release of the framework that was built for it: "
                     "PyTorch and JAX refuse an older cuDNN than their own.",
                     since->text())});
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

const KnownProblem* known_problem_fitting(const Case& c, const Result& result, Version cudnn) {
  const auto first_that = [&](const auto& shows) -> const KnownProblem* {
    for (const KnownProblem& problem : known_problems()) {
      if (problem.applies_to(cudnn) && problem.fits(c) && !(problem.needs_data && c.data.empty()) &&
          shows(problem))
        return &problem;
    }
    return nullptr;
  };
  if (result.failure)
    return first_that([&](const KnownProblem& p) { return accounts_for_failed_call(p, result, cudnn); });
  if (result.observed != Verdict::wrong) return nullptr;
  // Shrinking may lead into a second defect, so each wrong tensor may have its own.
  const KnownProblem* first = nullptr;
  for (const TensorCheck& check : result.tensors) {
    if (check.ok()) continue;
    const KnownProblem* own = first_that([&](const KnownProblem& p) { return accounts_for(p, check); });
    if (own == nullptr) return nullptr;
    if (first == nullptr) first = own;
  }
  return first;
}

void recognise_failure(Result& result, const Case& c, Version cudnn) {
  if (!is_failure(result.verdict) || result.blames_environment()) return;
  if (const KnownProblem* met = c.is_built_in ? defect_on_the_way(c, result, cudnn) : nullptr) {
    result.verdict = Verdict::known;
    result.notes = {fmt::format("it meets the known defect {}", met->cases[0])};
  } else if (c.is_built_in && is_lacking(c, result, cudnn)) {
    result.verdict = Verdict::known;
    result.notes = {"this cuDNN has no engine for it, and a later one has"};
  } else if (!c.known) {
    // A case that is known for a failure, and fails in another way, has met something new.
    if (const KnownProblem* problem = known_problem_fitting(c, result, cudnn))
      result.advice = advice_on(*problem);
  }
}

}  // namespace dnnrepro
