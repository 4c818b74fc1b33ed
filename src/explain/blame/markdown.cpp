#include "explain/blame/markdown.hpp"

#include "explain/blame/own_data.hpp"
#include "model/case/print.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kLongestInlineProgram = 40000;  // GitHub takes 65,536 characters in all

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

std::string happened_section(const BugReport& report, const Result& result) {
  std::string text = "## What happened\n\n";
  if (result.observed == Verdict::inconclusive || result.observed == Verdict::imprecise)
    return text + fmt::format("No call failed, but the result is {}: {}.\n\n", name_of(result.observed),
                              markdown_code(result.reason));
  if (!is_failure(result.observed)) return text + "Nothing failed: the case passes on this machine.\n\n";
  Strings lines{fmt::format("{}: {}", name_of(result.observed), result.reason)};
  if (result.wrong_tensors().size() > 1) lines.push_back("wrong: " + join(result.wrong_tensors()));
  if (!result.engine.empty()) lines.push_back(result.engine);
  if (result.runs > 1)
    lines.push_back(fmt::format("failed in {} of {} runs", result.failed_runs, result.runs));
  lines.insert(lines.end(), result.notes.begin(), result.notes.end());
  for (std::string& line : lines) line = printable(line);
  text += block("text", join(lines, "\n"));
  if (report.shrunk)
    text += fmt::format("This is the smallest case found. It {}.\n\n", report.shrunk->sentence());
  if (const Misuse misuse = op_of(report.c).misuse(report.c))
    text += markdown_code(misuse.sentence()) + "\n\n";
  return text + fmt::format("## What was expected\n\n{}\n\n", expectation(result));
}

std::string outcome_text(const Snippet& snippet) {
  const char* outcome = snippet.outcome == Snippet::Outcome::showed_it ? "was run, and showed the failure"
                        : snippet.outcome == Snippet::Outcome::did_not_show_it
                            ? "was run, and did NOT show the failure"
                            : "was not run";
  return fmt::format("`{}` {}: {}", snippet.file, outcome, markdown_code(snippet.remark));
}

// The first that showed the failure, or else the first that may.
const Snippet* opening_snippet(const BugReport& report) {
  for (const Snippet::Outcome outcome : {Snippet::Outcome::showed_it, Snippet::Outcome::not_run}) {
    for (const Snippet& snippet : report.snippets) {
      if (snippet.outcome == outcome && !snippet.text.empty() && snippet.text.size() <= kLongestInlineProgram)
        return &snippet;
    }
  }
  return nullptr;
}

std::string opening_section(const BugReport& report) {
  std::string text;
  if (const Snippet* snippet = opening_snippet(report))
    text = block(snippet->is_python() ? "python" : "cpp", snippet->text) + outcome_text(*snippet) + "\n\n";
  if (report.circumstances.workarounds.empty()) return text;
  text += "## Workarounds\n\nThe narrowest comes first.\n\n";
  Strings lines;
  for (const Workaround& each : report.circumstances.workarounds)
    lines.push_back("- " + printable(each.text()));
  return text + block("text", join(lines, "\n"));
}

std::string origin_section(const BugReport& report) {
  const Circumstances& from = report.circumstances;
  std::string text;
  if (!from.framework.empty()) text += fmt::format("The program used {}.\n\n", markdown_code(from.framework));
  if (!report.original.empty()) text += "The call before it was shrunk:\n\n" + block("yaml", report.original);
  if (!from.errors.empty()) text += "The program ended with:\n\n" + block("text", join(from.errors, "\n"));
  return text.empty() ? "" : "## Where it came from\n\n" + text;
}

std::string reproduce_section(const BugReport& report, const Result& result) {
  std::string text = "## To reproduce\n\n";
  if (!report.withheld.empty()) {
    return text + block("yaml", inline_form(report.c)) +
           fmt::format(
               "That is the smallest case, but it fails only with the program's own values of {}, which this "
               "report leaves out.\n\n",
               join(report.withheld));
  }
  for (const Snippet& snippet : report.snippets) {
    if (!snippet.text.empty()) {
      text += fmt::format("- {}\n", outcome_text(snippet));
    } else if (!snippet.is_short()) {
      text += fmt::format("- There is no {}: {}\n", snippet.is_python() ? "PyTorch script" : "C++ program",
                          markdown_code(snippet.remark));
    }
  }
  text += fmt::format(
      "\nA C++ program needs only CUDA and cuDNN. With dnnrepro, the case's fingerprint is `{}`:\n\n",
      result.fingerprint);
  text += block("sh", result.rerun);
  if (const std::string& id = report.circumstances.built_in; !id.empty())
    text += fmt::format("The built-in case {} shows the same.\n\n", markdown_code(id));
  if (report.shrunk && report.shrunk->boundary)
    text += "The nearest neighbour that passes:\n\n" +
            block("yaml", inline_form(report.shrunk->boundary->passing));
  text += own_data_sentence(own_data_of(report.c, report.shrunk)) + "\n\n";
  if (!report.c.note.empty()) text += "The case's note:\n\n" + block("text", printable(report.c.note));
  if (!report.c.source.empty())
    text += fmt::format("The case's source: {}\n\n", markdown_code(report.c.source));
  return text;
}

std::string environment_section(const BugReport& report, const Result& result) {
  const Environment& e = report.record.environment;
  const auto gpu = static_cast<size_t>(result.gpu);
  NamedTexts facts{
      {"cuDNN backend version", e.cudnn},
      {"cuDNN frontend version", "none: the C API is called directly"},
      {"GPU", gpu_name(report.record, result.gpu)},
      {"GPU architecture", gpu < e.gpus.size() ? fmt::format("sm_{}", e.gpus[gpu].compute_capability) : ""},
      {"CUDA runtime version (cuDNN's)", e.cudnn_cuda},
      {"CUDA driver version",
       e.driver + (e.driver_cuda.empty() ? "" : fmt::format(" (CUDA {})", e.driver_cuda))},
      {"Host compiler", report.compiler},
      {"OS", e.os},
      {"cuDNN folder", e.cudnn_folder},
      {"dnnrepro", report.record.version}};
  facts.insert(facts.end(), e.variables.begin(), e.variables.end());
  std::string text = "## Environment\n\n";
  for (const auto& [name, value] : facts)
    text += fmt::format("- {}: {}\n", name,
                        value.empty() ? "not known" : markdown_code(std::string(trim(value))));
  text += "\n";
  for (const Finding& finding : report.findings) text += block("text", finding_text(finding));
  return text;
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
  text += opening_section(report) + happened_section(report, result) + origin_section(report) +
          reproduce_section(report, result) + environment_section(report, result);
  if (!report.withheld.empty()) return text;
  return text + fmt::format("`case.yaml` is the case, and `result.json` the full record. {}\n",
                            report.api_log.empty() ? "cuDNN wrote no API log."
                                                   : "`cudnn-api.log` is cuDNN's API log of it.");
}

}  // namespace dnnrepro
