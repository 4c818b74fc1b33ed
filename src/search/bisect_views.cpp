#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "results/compare/change.hpp"
#include "results/report/facts.hpp"
#include "search/bisect.hpp"

namespace dnnrepro {
namespace {

std::string_view change_name(BisectChange change) {
  constexpr std::array kNames{"untestable", "none", "broken", "fixed", "fails-differently", "slower"};
  return kNames.at(static_cast<size_t>(change));
}

bool used_stand_in(const Bisection& bisection) {
  return std::ranges::any_of(bisection.steps,
                             [](const BisectStep& step) { return step.environment.stand_in; });
}

std::string change_phrase(const Bisection& bisection) {
  if (bisection.change == BisectChange::broken) return "broke";
  if (bisection.change == BisectChange::fixed) return "was fixed";
  if (bisection.change == BisectChange::fails_differently) return "began to fail differently";
  const double ratio = bisection.after->result.timing->median_us / bisection.before->result.timing->median_us;
  return fmt::format("became {:.0f}% slower", 100 * (ratio - 1));
}

std::string machine_text(const Bisection& bisection) {
  const Environment& environment = bisection.after->environment;
  Strings parts{gpu_name({.environment = environment}, bisection.after->result.gpu)};
  if (bisection.subject == "driver") {
    parts.push_back("cuDNN " + environment.cudnn);
  } else if (!environment.driver.empty()) {
    parts.push_back("driver " + environment.driver);
  }
  parts.push_back(environment.os);
  std::erase(parts, "");
  return join(parts);
}

// Each line starts with words of ours and holds no line break, so no text can close the fence.
std::string paste_block(const Bisection& bisection, const RedactLine& redact) {
  const BisectStep& before = *bisection.before;
  const BisectStep& after = *bisection.after;
  Strings lines;
  if (used_stand_in(bisection)) lines.emplace_back(kStandInWarning);
  lines.push_back(fmt::format("{} {} {} between {} {} and {}.", bisection.of_program ? "The program" : "Case",
                              after.result.id, change_phrase(bisection), bisection.subject, before.version,
                              after.version));
  for (const BisectStep* step : {&before, &after}) {
    lines.push_back(fmt::format("With {} {}: {}", bisection.subject, step->version, step_text(*step)));
  }
  if (!bisection.untested.empty())
    lines.push_back("Between them, and not testable: " + join(bisection.untested));
  for (const std::string& note : bisection.notes) lines.push_back("Note: " + note);
  lines.push_back("Machine: " + machine_text(bisection));
  const Result& failing = is_failure(before.result.observed) ? before.result : after.result;
  if (!bisection.of_program)
    lines.push_back(fmt::format(
        "Rerun: dnnrepro {} {}{}", bisection.change == BisectChange::slower ? "bench" : "run",
        shell_quote(after.result.inline_case.empty() ? after.result.id : after.result.inline_case),
        failing.runs_to_fail() > 1 ? fmt::format(" --repeat {}", failing.runs_to_fail()) : ""));
  for (std::string& line : lines) line = printable(redact(line));
  return "```text\n" + join(lines, "\n") + "\n```\n";
}

Json step_json(const BisectStep& step) {
  Json json{{"version", step.version}, {"place", step.place}, {"tested", step.untestable.empty()}};
  json["observed"] = name_of(step.result.observed);
  json["reason"] = step.untestable.empty() ? step.result.reason : step.untestable;
  json["runs"] = step.result.runs;
  json["failed_runs"] = step.result.failed_runs;
  if (is_timed(step.result)) json["median_us"] = step.result.timing->median_us;
  return json;
}

}  // namespace

std::string step_text(const BisectStep& step) {
  if (!step.untestable.empty()) return "cannot be tested: " + printable(step.untestable);
  const Result& result = step.result;
  std::string text =
      outcome_text(result) + (is_timed(result) ? ", " + human_microseconds(result.timing->median_us) : "");
  if (result.runs > 1 && result.failed_runs < result.runs)
    text += result.failed_runs > 0 ? fmt::format(" (in {} of {} runs)", result.failed_runs, result.runs)
                                   : fmt::format(" ({} runs)", result.runs);
  return text;
}

std::string bisection_text(const Bisection& bisection, const RedactLine& redact) {
  std::string text;
  if (!bisection.next.empty()) {
    text = fmt::format("Next: install driver {}, reboot, save one more record and bisect again with it.\n\n",
                       printable(bisection.next));
  }
  if (bisection.found()) return text + "Text to paste:\n\n" + paste_block(bisection, redact);
  if (used_stand_in(bisection)) text.append(kStandInWarning).append("\n");
  for (const std::string& note : bisection.notes) text += "note: " + printable(note) + "\n";
  if (bisection.change == BisectChange::untestable)
    return text + "Fewer than two versions could be tested.\n";
  return text +
         printable(fmt::format("No such change between {} {} ({}) and {} ({}).", bisection.subject,
                               bisection.before->version, step_text(*bisection.before),
                               bisection.after->version, step_text(*bisection.after))) +
         "\n";
}

Json bisection_json(const Bisection& bisection, const RedactLine& redact) {
  Json json{
      {"format", kRecordFormat}, {"subject", bisection.subject}, {"stand_in", used_stand_in(bisection)}};
  json["before"] = bisection.before ? Json(bisection.before->version) : Json();
  json["after"] = bisection.after ? Json(bisection.after->version) : Json();
  json["change"] = change_name(bisection.change);
  json["untested"] = bisection.untested;
  json["next"] = bisection.next.empty() ? Json() : Json(bisection.next);
  json["steps"] = Json::array();
  for (const BisectStep& step : bisection.steps) json["steps"].push_back(step_json(step));
  json["notes"] = bisection.notes;
  json["paste"] = bisection.found() ? Json(paste_block(bisection, redact)) : Json();
  return json;
}

}  // namespace dnnrepro
