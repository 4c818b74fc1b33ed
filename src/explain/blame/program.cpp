// Explains a whole program, or its log, by the likeliest of the things that went wrong in it.
#include "doctor/examine.hpp"
#include "doctor/machine/python.hpp"
#include "explain/blame/incidents.hpp"
#include "explain/blame/replay.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostIncidents = 3;  // each takes seconds to replay
constexpr size_t kErrorTextBytes = 8 << 10;
constexpr size_t kTracebackLines = 12;
constexpr size_t kTracebackWidth = 400;
// All of an explanation should take under a minute, and the report runs its programs after shrinking.
constexpr double kSecondsUntilReport = 35;
constexpr double kLeastSecondsToShrink = 15;

// The program may have numbered the GPUs in its own way, or seen some that we do not.
void choose_gpu(RunOptions& run, const CallPlace& call) {
  if (call.pci.empty()) return;
  run.gpu = call.gpu;
  const char* ours = std::getenv("CUDA_VISIBLE_DEVICES");
  RunOptions first = run;
  first.gpu = 0;
  const std::vector<Gpu> gpus = Runner(first).environment().gpus;
  const auto is_it = [&](const Gpu& gpu) { return lower(gpu.pci) == lower(call.pci); };
  if (std::ranges::count_if(gpus, is_it) == 1) {
    run.gpu = std::ranges::find_if(gpus, is_it)->index;
  } else if (call.visible_devices && (ours == nullptr || *call.visible_devices != ours)) {
    run.worker_variables["CUDA_VISIBLE_DEVICES"] = *call.visible_devices;
  }
}

Explanation explain_logged_case(const ImportedCase& suspect, const ExplainOptions& options,
                                std::vector<Finding> findings) {
  options.progress("replaying the call alone");
  Replay replay(options, std::move(findings));
  Explanation e = replay.explain(suspect.c, replay.run(suspect.c));
  note_other_failure(e, suspect.failure);
  e.call = {.function = suspect.failure ? suspect.failure->call : "",
            .op = suspect.c.op(),
            .pass = suspect.c.word("pass"),
            .gpu = suspect.gpu};
  return e;
}

std::string unreplayable_text(const LoggedFailure& failure) {
  return fmt::format("{} failed with {}{}, and is not a call that can be replayed.", failure.call,
                     failure.status, failure.message.empty() ? "" : " (" + failure.message + ")");
}

Circumstances circumstances_of(const Captured& captured) {
  Circumstances found{.python = captured.framework == "PyTorch" ? captured.python : "",
                      .framework = captured.framework};
  try {
    for (const Framework& framework :
         captured.python.empty() ? std::vector<Framework>() : inspect_python(captured.python).frameworks) {
      if (framework.name == captured.framework) found.framework = framework.text();
    }
  } catch (const InputError&) {
    found.python.clear();  // it was only named like a Python
  }
  const Strings lines = split(captured.ending.failed ? captured.error_output : "", '\n');
  for (const std::string& line : std::span(lines).last(std::min(lines.size(), kTracebackLines)))
    found.traceback +=
        (line.starts_with(' ') ? "  " : "") + printable(line.substr(0, kTracebackWidth)) + "\n";
  return found;
}

class ProgramExplainer {
 public:
  ProgramExplainer(const Strings& command, const Captured& captured, const ExplainOptions& options)
      : command_(command), captured_(captured), given_(options) {}

  Explanation explain() {
    std::optional<Explanation> first;
    const auto settles = [&](Explanation e) {
      const bool settled = e.blame != Blame::unknown;
      if (settled || !first) first = std::move(e);
      return settled;
    };
    for (const Incident& incident :
         std::span(captured_.incidents).first(std::min(captured_.incidents.size(), kMostIncidents))) {
      RunOptions run = given_.run;
      if (incident.call) choose_gpu(run, *incident.call);
      std::vector<Finding> findings = findings_on(run);
      Explanation e = explain_incident(incident, options_on(run), std::move(findings));
      // An imprecise call stays suspect if it fails alone, or if the same tensors then give a precise result.
      const bool differs_alone = incident.only_imprecise && e.replay &&
                                 (is_failure(e.replay->observed) ||
                                  (incident.snapshot != nullptr && e.replay->observed == Verdict::pass));
      if (incident.tentative && e.blame != Blame::cudnn && !differs_alone) continue;
      if (settles(std::move(e))) return with_ending(*first, incident);
      // What ended the program is the answer, even if that is "unknown".
      if (incident.kind < Incident::Kind::crashed && !incident.survived && captured_.logged_calls == 0)
        return *first;
    }
    const ImportedCase* suspect = captured_.log.suspect();
    if (suspect != nullptr &&
        (captured_.ending.blames_gpu || (suspect->failure && !captured_.ending.failed))) {
      RunOptions run = given_.run;
      if (suspect->gpu != 0) run.gpu = suspect->gpu;
      std::vector<Finding> findings = findings_on(run);
      settles(explain_logged_case(*suspect, options_on(run), std::move(findings)));
    }
    return first ? *first : captured_.ending.failed ? explain_bad_end() : explain_good_end();
  }

 private:
  RunOptions with_programs_cudnn(RunOptions run) const {
    if (run.cudnn.empty()) run.cudnn = captured_.library;
    return run;
  }

  ExplainOptions options_on(const RunOptions& run) const {
    ExplainOptions options = given_;
    options.run = with_programs_cudnn(run);
    options.framework = captured_.framework;
    options.program_circumstances = [this] { return circumstances_of(captured_); };
    if (!given_.seconds_are_given)
      options.shrink.seconds =
          std::max(kLeastSecondsToShrink, kSecondsUntilReport - captured_.since_end.seconds());
    return options;
  }

  std::vector<Finding> findings_on(const RunOptions& run) {
    if (!findings_.contains(run.gpu)) {
      given_.progress("checking the machine");
      findings_[run.gpu] = diagnose_program(run, command_, captured_.libraries);
    }
    return findings_[run.gpu];
  }

  // A wrong result is worth knowing of, but need not be what the program died of.
  Explanation with_ending(Explanation e, const Incident& incident) const {
    const Ending& ending = captured_.ending;
    const bool is_apart = incident.survived || incident.kind >= Incident::Kind::breach;
    if (is_apart && ending.failed && !ending.blames_gpu && !ending.blames_numbers)
      e.conclusion += fmt::format(" The program ended for a reason of its own: {}", ending.exception);
    return e;
  }

  Explanation explain_good_end() {
    Explanation e{.blame = Blame::none};
    const Coverage& coverage = captured_.coverage;
    const char* ended =
        captured_.ending.interrupted ? "The program was interrupted" : "The program ended well";
    if (coverage.seen == 0 && captured_.log.records == 0 && captured_.library.empty()) {
      e.conclusion = fmt::format("{}, and never called cuDNN.", ended);
      return e;
    }
    e.findings = findings_on(given_.run);
    if (captured_.logged_calls > 0 && !captured_.log.other_failures.empty()) {
      e.blame = Blame::unknown;
      if (!blame_findings(e)) e.conclusion = unreplayable_text(captured_.log.other_failures.back());
      return e;
    }
    e.conclusion = coverage.seen == 0
                       ? fmt::format("{}, and no cuDNN call failed.", ended)
                       : fmt::format("{}, and nothing was found wrong with cuDNN: {} checked, and {} not.",
                                     ended, counted(coverage.checked, "distinct call"),
                                     with_commas(coverage.unchecked_count()));
    if (captured_.logged_calls > 0)
      e.next_steps = {"To look for wrong results, `dnnrepro capture` its calls and `dnnrepro run` them."};
    return e;
  }

  Explanation explain_bad_end() {
    const Ending& ending = captured_.ending;
    const std::vector<LoggedFailure>& others = captured_.log.other_failures;
    const bool cudnn_complained = ending.blames_gpu && !others.empty();
    const std::string how = ending.exception.empty() ? "with " + describe_exit(captured_.status) + "."
                                                     : "with " + ending.exception;
    Explanation e;
    const Coverage& coverage = captured_.coverage;
    if (const int64_t unscanned = coverage.seen - coverage.scanned + captured_.logged_calls;
        unscanned > 0 && ending.blames_numbers && !ending.mentions_gpu) {
      e.conclusion = fmt::format(
          "No cuDNN call failed, but the results of {} could not be seen, so cuDNN is not cleared. The "
          "program ended {}",
          counted(unscanned, "call"), how);
      e.next_steps = {"Turn the program's CUDA graphs off, if it has any, and explain it again."};
      return e;
    }
    if (!ending.mentions_gpu && !cudnn_complained) {
      e.cause = "not-cudnn";
      e.conclusion = fmt::format("{} It failed for a reason of its own, {}",
                                 coverage.seen + captured_.logged_calls == 0
                                     ? "The program never called cuDNN."
                                     : "No cuDNN call of the program's failed, and none was found wrong.",
                                 how);
      return e;
    }
    e.findings = findings_on(given_.run);
    if (blame_findings(e)) return e;
    const std::string& output = captured_.error_output;
    for (Finding& finding : examine_text(std::string_view(output).substr(
                                             output.size() - std::min(output.size(), kErrorTextBytes)))
                                .findings) {
      if (finding.is_error() && finding.confidence == Confidence::certain)
        e.findings.push_back(std::move(finding));
    }
    if (blame_findings(e)) return e;
    if (!cudnn_complained && !has_text(lower(ending.exception), "cudnn") && captured_.logged_calls == 0)
      e.cause = "not-cudnn";
    e.conclusion =
        cudnn_complained
            ? unreplayable_text(others.back())
            : fmt::format("No cuDNN call failed, and the machine passes its checks. The program ended {}",
                          how);
    return e;
  }

  const Strings& command_;
  const Captured& captured_;
  const ExplainOptions& given_;
  std::map<int, std::vector<Finding>> findings_;  // by GPU
};

}  // namespace

Explanation explain_log(const Imported& log, ExplainOptions options) {
  const ImportedCase* suspect = log.suspect();
  if (suspect != nullptr && !options.gpu_is_given) {
    // The log may come from a machine with more GPUs.
    if (suspect->gpu != 0 && suspect->gpu < std::ssize(Runner(options.run).environment().gpus))
      options.run.gpu = suspect->gpu;
  }
  Explanation e{.findings = diagnose_program(options.run)};
  if (suspect != nullptr) return explain_logged_case(*suspect, options, std::move(e.findings));
  if (!log.other_failures.empty()) {
    if (!blame_findings(e)) e.conclusion = unreplayable_text(log.other_failures.back());
    return e;
  }
  e.conclusion = "No call in the log failed, and a log holds no results.";
  e.next_steps = {"`dnnrepro explain -- COMMAND` checks a program's results on its own tensors."};
  return e;
}

Explanation explain_program(const Strings& command, const Captured& captured, const ExplainOptions& options) {
  Explanation e = ProgramExplainer(command, captured, options).explain();
  e.coverage = captured.coverage;
  e.logged_calls = captured.logged_calls;
  e.seconds_after_program = captured.since_end.seconds();
  return e;
}

}  // namespace dnnrepro
