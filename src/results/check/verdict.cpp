#include "results/check/verdict.hpp"

#include <nlohmann/json.hpp>

#include "model/case/print.hpp"
#include "model/case/schema.hpp"
#include "model/case/status.hpp"
#include "results/check/outputs.hpp"

namespace dnnrepro {
namespace {

std::string few_names(Strings names) {
  if (names.size() > 6) names = {names[0], names[1], names[2], fmt::format("{} more", names.size() - 3)};
  return join(names);
}

// "dx, dhx: the reason", for each reason.
Strings unchecked_outputs(const Result& result) {
  std::map<std::string, Strings> by_reason;
  for (const TensorCheck& check : result.tensors) {
    if (!check.unchecked.empty()) by_reason[check.unchecked].push_back(check.name);
  }
  Strings lines;
  for (const auto& [reason, names] : by_reason)
    lines.push_back(fmt::format("{}: {}", few_names(names), reason));
  return lines;
}

void add_coverage_notes(Result& result) {
  Strings all_zero;
  for (const TensorCheck& check : result.tensors) {
    if (!check.unchecked.empty()) continue;
    if (check.vacuous) all_zero.push_back(check.name);
    if (check.sampled) {
      result.notes.push_back(fmt::format(
          "{}: compared a sample of {} of {} elements, and scanned all for poison and non-finite values",
          check.name, with_commas(check.checked), with_commas(check.elements)));
    }
    if (check.unknowable > 0)
      result.notes.push_back(fmt::format("{}: rounding or overflow could give {} any value", check.name,
                                         counted(check.unknowable, "element")));
  }
  if (!all_zero.empty())
    result.notes.push_back(
        fmt::format("zeros would also pass as {}, so that check says little", few_names(all_zero)));
  for (const std::string& line :
       result.observed == Verdict::inconclusive ? Strings() : unchecked_outputs(result))
    result.notes.push_back("could not check " + line);
}

bool checked_what_matters(const Result& result, const Case& c) {
  const Strings outputs = op_of(c).main_outputs(c);
  return result.tensors.empty() || std::ranges::any_of(result.tensors, [&](const TensorCheck& check) {
           return check.unchecked.empty() && contains(outputs, check.name);
         });
}

// A defect is not fixed merely because its tensor could not be checked.
bool checked_known_tensors(const Result& result, const Known& known) {
  return std::ranges::none_of(result.tensors, [&](const TensorCheck& check) {
    return !check.unchecked.empty() && contains(known.tensors, check.name);
  });
}

// What a stray access hits depends on the release and on where the buffers lie.
bool corrupts_memory(const Known& known) {
  return known.status == "CUDA_ERROR_ILLEGAL_ADDRESS" ||
         std::ranges::any_of(known.symptoms,
                             [](const Symptom& symptom) { return contains(symptom.kinds, "overrun"); });
}

bool matches_on(Version cudnn, const Known& known, Result result) {
  if (matches(known, result)) return true;
  if (!result.failure) return false;
  return std::ranges::any_of(statuses_meant(*result.failure, cudnn), [&](const std::string& status) {
    result.failure->status = status;
    return matches(known, result);
  });
}

}  // namespace

Result result_for(const Case& c) {
  return {.id = c.id.empty() ? generated_id(c) : c.id,
          .title = c.title,
          .op = c.op(),
          .dtype = c.word("dtype"),
          .fingerprint = fingerprint(c),
          .case_json = json_text(case_json(c), -1),
          .inline_case = inline_form(c),
          .weight = c.weight};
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
  if (check.problem == "invariant" && e.value == e.expected)
    return fmt::format("each element of {} could be right alone, but not all of them together", check.name);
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

void observe(Result& result, const Case& c) {
  if (result.failure) {
    result.observed = Verdict::error;
    result.reason = describe(*result.failure);
    if (is_environment_status(result.failure->status)) result.cause = "environment";
    return;
  }
  result.observed = result.first_wrong() == nullptr ? Verdict::pass : Verdict::wrong;
  if (result.observed == Verdict::wrong) result.reason = describe(*result.first_wrong());
  const TensorCheck* imprecise = find_by(result.tensors, &TensorCheck::imprecise, true);
  if (result.observed == Verdict::pass && imprecise != nullptr) {
    result.observed = Verdict::imprecise;
    result.reason = fmt::format(
        "{} errs by {:.1e} of its peak: {:.2g} times the usual limit, and within legitimate arithmetic",
        imprecise->name, imprecise->error, imprecise->ratio());
  }
  if (result.observed == Verdict::pass && !checked_what_matters(result, c)) {
    result.observed = Verdict::inconclusive;
    result.reason = "could not check " + join(unchecked_outputs(result), "; ");
  }
  add_coverage_notes(result);
}

bool explains(const Misuse& misuse, const Result& result) {
  if (!misuse || result.blames_environment()) return false;
  const auto unpromised = [&](const TensorCheck& check) {
    return check.ok() || (contains(misuse.outputs, check.name) && check.problem != "overrun");
  };
  return misuse.outputs.empty() ||
         (result.observed == Verdict::wrong && std::ranges::all_of(result.tensors, unpromised));
}

std::string underlying_status(const Failure& failure) {
  if (!same_status_category("EXECUTION_FAILED", failure.status)) return failure.status;
  if (has_text(failure.message, "err 700 ")) return "CUDA_ERROR_ILLEGAL_ADDRESS";
  return has_text(failure.message, "err 716 ") ? "CUDA_ERROR_MISALIGNED_ADDRESS" : failure.status;
}

Strings statuses_meant(const Failure& failure, Version cudnn) {
  const bool is_failed_launch = cudnn < Version{9, 14, 0} && failure.call == "cudnnBackendExecute" &&
                                failure.status == "CUDNN_STATUS_INTERNAL_ERROR";
  return {is_failed_launch ? "CUDNN_STATUS_EXECUTION_FAILED" : failure.status, underlying_status(failure)};
}

void judge(Result& result, const Case& c, Version cudnn) {
  result.verdict = result.observed;
  const bool known = c.known && c.known->applies_to(cudnn);
  const bool as_expected = result.observed == Verdict::error && result.failure &&
                           !result.blames_environment() && !c.expect.empty() &&
                           same_status_category(c.expect, result.failure->status);
  const Misuse misuse = op_of(c).misuse(c).on(cudnn);
  if (as_expected) {
    result.verdict = Verdict::pass;
    result.reason = "refused as expected: " + result.reason;
  } else if (known && matches_on(cudnn, *c.known, result)) {
    result.verdict = Verdict::known;
  } else if (known && is_failure(result.observed) && !result.blames_environment() &&
             (corrupts_memory(*c.known) || (misuse && misuse.outputs.empty()))) {
    result.verdict = Verdict::known;
    result.notes.push_back(
        fmt::format("it fails differently than was recorded, which can happen when a case {}",
                    corrupts_memory(*c.known) ? "corrupts memory" : "breaks cuDNN's contract"));
  } else if (result.observed == Verdict::pass &&
             (known ? checked_known_tensors(result, *c.known) : !c.expect.empty())) {
    result.verdict = Verdict::fixed;
    result.reason = known ? fmt::format("passes here, though it is known as `{}`", c.known->verdict)
                          : fmt::format("runs and is right, though {} was expected", c.expect);
  } else if (is_failure(result.observed) && c.known && !result.blames_environment()) {
    result.notes.push_back(known ? std::string(kNotTheKnownFailure)
                                 : fmt::format("this case is not known to fail on cuDNN {}", cudnn.text()));
  }
  if (is_failure(result.verdict) && explains(misuse, result))
    result.notes.push_back("this need not be cuDNN's fault: " + misuse.text);
}

}  // namespace dnnrepro
