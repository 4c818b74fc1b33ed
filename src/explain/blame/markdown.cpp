#include "explain/blame/markdown.hpp"

#include "explain/blame/own_data.hpp"
#include "model/case/print.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

// The page is one screen. A longer program is only attached.
constexpr size_t kMostProgramLines = 42;
constexpr size_t kWorkaroundsNamed = 2;

// Longer than any run of backticks in the text.
std::string fence_for(const std::string& text, size_t shortest) {
  std::string fence(shortest, '`');
  while (has_text(text, fence)) fence += '`';
  return fence;
}

std::string block(const char* language, const std::string& text) {
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence_for(text, 3), language, text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string expectation(const Result& result) {
  if (result.refused()) return "The call is accepted, or the documents name this limit.";
  if (has_text(result.signature(), "unstable"))
    return "A deterministic algorithm gives the same bits on every run.";
  if (result.observed == Verdict::wrong)
    return "Every output matches a float64 CPU reference as closely as rounding explains, and no other "
           "memory changes.";
  return "Every call succeeds, or one that cannot be served is refused with BAD_PARAM or NOT_SUPPORTED.";
}

std::string item(const char* label, const Strings& sentences) {
  return sentences.empty() ? "" : fmt::format("- **{}:** {}\n", label, join(sentences, " "));
}

Strings rule_of(const BugReport& report) {
  Strings sentences;
  if (report.shrunk) sentences.push_back(fmt::format("The smallest case {}.", report.shrunk->sentence()));
  const KnownProblem* problem = report.circumstances.problem;
  if (problem == nullptr) return sentences;
  sentences.push_back(
      fmt::format("{}{}.", report.shrunk ? "It matches a known problem: " : "", problem->what));
  if (!problem->source.empty()) sentences.push_back(fmt::format("Reported in <{}>.", problem->source));
  return sentences;
}

Strings what_happened(const BugReport& report, const Result& result) {
  if (result.observed == Verdict::inconclusive || result.observed == Verdict::imprecise)
    return {fmt::format("No call failed, but the result is {}: {}.", name_of(result.observed),
                        markdown_code(result.reason))};
  if (!is_failure(result.observed)) return {"Nothing failed: the case passes on this machine."};
  Strings facts{fmt::format("{}: {}", name_of(result.observed), result.reason)};
  if (result.wrong_tensors().size() > 1) facts.push_back("wrong: " + join(result.wrong_tensors()));
  if (!result.engine.empty()) facts.push_back(result.engine);
  if (result.runs > 1)
    facts.push_back(fmt::format("failed in {} of {} runs", result.failed_runs, result.runs));
  append(facts, result.notes);
  if (const Misuse misuse = op_of(report.c).misuse(report.c)) facts.push_back(misuse.sentence());
  return {join(map_each(facts, markdown_code), "; ")};
}

Strings releases_of(const BugReport& report) {
  const KnownProblem* problem = report.circumstances.problem;
  const History history = problem != nullptr ? problem->history : History();
  const std::string here = fmt::format("It fails here on {}.", report.record.environment.cudnn);
  if (history.shown_by.empty()) return {here, "No other release has been tried."};
  const auto listed = [](const std::vector<Version>& versions) {
    return join(map_each(versions, &Version::text));
  };
  return {here,
          fmt::format("Its built-in case fails on {}, and passes on {}.", listed(history.shown_by),
                      history.free_of_it.empty() ? "none that was measured" : listed(history.free_of_it))};
}

Strings environment_of(const BugReport& report, const Result& result) {
  const Environment& e = report.record.environment;
  const auto gpu = static_cast<size_t>(result.gpu);
  NamedTexts facts{
      {"cuDNN backend version", e.cudnn},
      {"GPU", gpu_name(report.record, result.gpu)},
      {"architecture", gpu < e.gpus.size() ? fmt::format("sm_{}", e.gpus[gpu].compute_capability) : ""},
      {"cuDNN's CUDA", e.cudnn_cuda},
      {"driver", e.driver + (e.driver_cuda.empty() ? "" : fmt::format(" (CUDA {})", e.driver_cuda))},
      {"OS", e.os},
      {"Host compiler", report.compiler},
      {"framework", report.circumstances.framework},
      {"dnnrepro", report.record.version}};
  facts.insert(facts.end(), e.variables.begin(), e.variables.end());
  Strings known;
  for (const auto& [name, value] : facts) {
    if (!value.empty()) known.push_back(name + " " + markdown_code(std::string(trim(value))));
  }
  Strings sentences{join(known) + "."};
  for (const Finding& finding : report.findings) sentences.push_back(markdown_code(finding.message));
  return sentences;
}

// The narrowest, and any that was tried.
Strings workarounds_of(const BugReport& report) {
  Strings texts;
  for (const Workaround& each : report.circumstances.workarounds) {
    if (texts.size() < kWorkaroundsNamed || each.verified.has_value() || !each.on_cases.empty())
      texts.push_back(markdown_code(each.text()));
  }
  return texts.empty() ? texts : Strings{join(texts, "; ")};
}

std::string outcome_text(const Snippet& snippet) {
  const char* outcome = snippet.outcome == Snippet::Outcome::showed_it ? "was run, and showed the failure"
                        : snippet.outcome == Snippet::Outcome::did_not_show_it
                            ? "was run, and did NOT show the failure"
                            : "was not run";
  return fmt::format("`{}` {}: {}.", snippet.file, outcome, markdown_code(snippet.remark));
}

// The page itself says what a program's heading does.
std::string without_heading(const Snippet& snippet) {
  Strings lines = split(snippet.text, '\n');
  std::erase_if(lines, [&](const std::string& line) {
    return snippet.is_python() ? line.starts_with('#')
                               : line.starts_with("//") && !line.starts_with("// nvcc");
  });
  return join(lines, "\n");
}

// The shortest that showed the failure, or else that may.
const Snippet* snippet_on_the_page(const BugReport& report) {
  for (const Snippet::Outcome outcome : {Snippet::Outcome::showed_it, Snippet::Outcome::not_run}) {
    for (const Snippet& snippet : report.snippets) {
      if (snippet.outcome == outcome && !snippet.text.empty() &&
          split(without_heading(snippet), '\n').size() <= kMostProgramLines)
        return &snippet;
    }
  }
  return nullptr;
}

Strings other_programs(const BugReport& report, const Snippet* shown) {
  Strings sentences;
  for (const Snippet& snippet : report.snippets) {
    const bool is_said =
        shown != nullptr && snippet.outcome == Snippet::Outcome::not_run && snippet.remark == shown->remark;
    if (&snippet != shown && !snippet.text.empty())
      sentences.push_back(is_said ? fmt::format("`{}` was not run either.", snippet.file)
                                  : outcome_text(snippet));
    if (snippet.text.empty() && !snippet.is_short())
      sentences.push_back(fmt::format("There is no {}: {}.",
                                      snippet.is_python() ? "PyTorch script" : "C++ program",
                                      markdown_code(snippet.remark)));
  }
  return sentences;
}

Strings origin_of(const BugReport& report) {
  Strings sentences;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) sentences.push_back(fmt::format("{} {}.", label, markdown_code(text)));
  };
  add("Before it was shrunk, the call was", report.original);
  add("The program ended with", join(report.circumstances.errors, "; "));
  add("The case's note:", report.c.note);
  add("Its source:", report.c.source);
  return sentences;
}

Strings case_of(const BugReport& report, const Result& result) {
  if (!report.withheld.empty())
    return {fmt::format("{} fails only with the program's own values of {}, which this report leaves out.",
                        markdown_code(inline_form(report.c)), join(report.withheld))};
  Strings sentences{
      fmt::format("{} runs it, with the fingerprint `{}`.", markdown_code(result.rerun), result.fingerprint)};
  if (const std::string& id = report.circumstances.built_in; !id.empty())
    sentences.push_back(fmt::format("The built-in case {} is the nearest to it.", markdown_code(id)));
  if (report.shrunk && report.shrunk->boundary)
    sentences.push_back(fmt::format("Its neighbour {} passes.",
                                    markdown_code(inline_form(report.shrunk->boundary->passing))));
  sentences.push_back(own_data_sentence(own_data_of(report.c, report.shrunk)));
  sentences.push_back(fmt::format(
      "`case.yaml` is the case, and `result.json` the full record. {}",
      report.api_log.empty() ? "cuDNN wrote no API log." : "`cudnn-api.log` is cuDNN's API log."));
  return sentences;
}

}  // namespace

std::string markdown_code(const std::string& text) {
  const std::string line = printable(text);
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(line, 1), has_text(line, "`") || line.empty() ? " " : "",
                     line);
}

std::string report_markdown(const BugReport& report) {
  const Result& result = report.record.results.front();
  std::string text = fmt::format("# cuDNN {}: {}\n\n", report.record.environment.cudnn,
                                 markdown_code(report.c.title.empty() ? report.c.op() : report.c.title));
  if (report.record.environment.stand_in) text += fmt::format("**{}.**\n\n", kStandInWarning);
  text += item("The rule", rule_of(report)) + item("What happened", what_happened(report, result));
  if (is_failure(result.observed))
    text += item("What was expected", {expectation(result)}) + item("Releases", releases_of(report));
  text += item("Environment", environment_of(report, result)) + item("Workarounds", workarounds_of(report)) +
          "\n";
  const Snippet* shown = snippet_on_the_page(report);
  if (shown != nullptr) text += block(shown->is_python() ? "python" : "cpp", without_heading(*shown));
  return text + item("That program", shown != nullptr ? Strings{outcome_text(*shown)} : Strings()) +
         item("Attached programs", other_programs(report, shown)) +
         item("The case", case_of(report, result)) + item("Where it came from", origin_of(report));
}

}  // namespace dnnrepro
