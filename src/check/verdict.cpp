#include "check/verdict.hpp"

#include <nlohmann/json.hpp>

#include "case/print.hpp"
#include "case/schema.hpp"
#include "case/status.hpp"

namespace dnnrepro {
namespace {

void add_coverage_notes(Result& result) {
  Words vacuous;
  for (const TensorCheck& check : result.tensors) {
    if (check.vacuous) vacuous.push_back(check.name);
    if (check.sampled) {
      result.notes.push_back(fmt::format(
          "{}: compared a sample of {} of {} elements, and scanned all for poison and non-finite values",
          check.name, with_commas(check.checked), with_commas(check.elements)));
    }
  }
  if (vacuous.size() > 4) vacuous = {vacuous[0], vacuous[1], fmt::format("{} more", vacuous.size() - 2)};
  if (!vacuous.empty())
    result.notes.push_back(
        fmt::format("zeros would also pass as {}, so that check says little", join(vacuous)));
}

}  // namespace

Result result_for(const Case& c) {
  return {.id = c.id.empty() ? generated_id(c) : c.id,
          .title = c.title,
          .op = c.op(),
          .dtype = c.word("dtype"),
          .fingerprint = fingerprint(c),
          .case_json = json_text(case_json(c), -1),
          .inline_case = inline_form(c)};
}

std::string describe(const Failure& failure) {
  const bool asynchronous = failure.status.starts_with("CUDA_ERROR") && failure.call.starts_with("cudnn");
  const std::string what = fmt::format(
      fmt::runtime(asynchronous ? "{} returned success, then the GPU reported {}" : "{} returned {}"),
      failure.call, failure.status);
  return failure.message.empty() ? what : fmt::format("{}: {}", what, failure.message);
}

std::string describe(const TensorCheck& check) {
  if (check.problem == "unstable")
    return fmt::format("{} has other bits from one run to the next, though the algorithm is deterministic",
                       check.name);
  if (check.worst.empty()) return fmt::format("{} is wrong", check.name);
  const Element& e = check.worst.front();
  if (check.problem == "overrun") {
    return fmt::format("{} outside {} changed, the first at byte {} from its start",
                       counted(check.wrong, "byte"), check.name, with_commas(e.index));
  }
  const std::string element = e.at.empty() ? fmt::format("byte {} of {}", with_commas(e.index), check.name)
                                           : fmt::format("{}[{}]", check.name, join(e.at));
  if (check.problem == "changed")
    return fmt::format("an input changed: {} was {:.9g} and is now {:.9g}", element, e.expected, e.value);
  const std::string count =
      fmt::format("{} of {} wrong", with_commas(check.wrong), counted(check.checked, "checked element"));
  if (check.problem == "unwritten")
    return fmt::format("{} was never written, expected {:.9g}; {}", element, e.expected, count);
  if (check.problem == "written")
    return fmt::format("{} is {:.9g}, and should have been left alone; {}", element, e.value, count);
  if (check.problem == "invariant")
    return fmt::format("{} is {:.9g}, which no right answer could be (one is {:.9g}); {}", element, e.value,
                       e.expected, count);
  const std::string values =
      fmt::format("{0} is {1:.{4}g}, expected {2:.{4}g} (limit {3:.2g})", element, e.value, e.expected,
                  e.limit, std::abs(e.value - e.expected) < 1e-7 * std::abs(e.expected) ? 17 : 9);
  if (check.problem == "spread")
    return fmt::format("{} is less accurate throughout than rounding explains; {}", check.name, values);
  return fmt::format("{}; {}", values, count);
}

void observe(Result& result) {
  if (result.failure) {
    result.observed = Verdict::error;
    result.reason = describe(*result.failure);
    if (is_environment_status(result.failure->status)) result.cause = "environment";
    return;
  }
  const auto first_wrong = std::find_if(result.tensors.begin(), result.tensors.end(),
                                        [](const TensorCheck& t) { return !t.ok(); });
  result.observed = first_wrong == result.tensors.end() ? Verdict::pass : Verdict::wrong;
  if (result.observed == Verdict::wrong) result.reason = describe(*first_wrong);
  add_coverage_notes(result);
}

bool matches(const Known& known, const Result& result) {
  if (known.verdict != name_of(result.observed) || result.blames_environment()) return false;
  if (result.failure) {
    return (known.call.empty() || known.call == result.failure->call) &&
           (known.status.empty() || same_status_category(known.status, result.failure->status));
  }
  // That a tensor's values are known to be wrong is no excuse for writing past it.
  const auto overruns_tensor = [](const TensorCheck& t) {
    return t.problem == "overrun" && t.name != "workspace" && t.name != "reserve";
  };
  if (std::ranges::any_of(result.tensors, overruns_tensor)) return false;
  const Words wrong = result.wrong_tensors();
  return std::all_of(wrong.begin(), wrong.end(),
                     [&](const std::string& name) { return contains(known.tensors, name); });
}

void judge(Result& result, const Case& c, Version cudnn) {
  result.verdict = result.observed;
  const bool known = c.known && !(c.known->fixed_in && cudnn >= *c.known->fixed_in);
  const bool as_expected = result.observed == Verdict::error && result.failure &&
                           !result.blames_environment() && !c.expect.empty() &&
                           same_status_category(c.expect, result.failure->status);
  if (as_expected) {
    result.verdict = Verdict::pass;
    result.reason = "refused as expected: " + result.reason;
  } else if (known && matches(*c.known, result)) {
    result.verdict = Verdict::known;
  } else if (result.observed == Verdict::pass && (known || !c.expect.empty())) {
    result.verdict = Verdict::fixed;
    result.reason = known ? fmt::format("passes here, though it is known as `{}`", c.known->verdict)
                          : fmt::format("runs and is right, though {} was expected", c.expect);
  } else if (is_failure(result.observed) && c.known && !result.blames_environment()) {
    result.notes.push_back(
        known ? "this is not the failure that the case is known for"
              : fmt::format("this case's defect was fixed in cuDNN {}", c.known->fixed_in->text()));
  }
}

}  // namespace dnnrepro
