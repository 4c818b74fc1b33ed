#include "explain/blame.hpp"

#include "case/status.hpp"
#include "check/verdict.hpp"
#include "doctor/examine.hpp"
#include "explain/bundle.hpp"
#include "search/causes.hpp"

namespace dnnrepro {
namespace {

const Words kAfterPassingReplay{
    "The replay has seeded data. Save the program's own tensors as .npy, and give them to the case under "
    "`data`.",
    "The replay has the GPU's memory to itself. Run `dnnrepro doctor` while the program is running.",
    "An earlier kernel's fault can surface in a later call. Run the program with CUDA_LAUNCH_BLOCKING=1, or "
    "under compute-sanitizer."};

// True if a finding settles the matter.
bool blame_findings(Explanation& e) {
  // That some other call failed, for no known reason, does not show the machine to be at fault.
  const bool machine_failed = !e.replay || e.replay->blames_environment();
  const auto error = std::ranges::find_if(e.findings, [&](const Finding& f) {
    return f.is_error() && (machine_failed || f.code != "call-failed");
  });
  if (error == e.findings.end()) return false;
  e.blame = error->code == "framework-bug" ? Blame::caller : Blame::environment;
  e.conclusion = error->message;
  e.next_steps = {error->fix};
  return true;
}

void blame_refusal(Explanation& e, const Case& c) {
  const bool unsupported = same_status_category(e.replay->failure->status, "NOT_SUPPORTED");
  e.blame = unsupported || !e.same_as.empty() || c.shows == "limit" ? Blame::limit : Blame::caller;
  e.conclusion =
      fmt::format("cuDNN {} before computing anything: the case {}.",
                  e.blame == Blame::limit ? "declines this as beyond its limits" : "rejects these arguments",
                  e.shrunk->sentence());
  e.next_steps = {e.blame == Blame::limit
                      ? "Stay within the limit: split the work, or turn cuDNN off for this op."
                      : "Change the call as cuDNN's message says."};
}

void blame_failure(Explanation& e, const Case& c, Runner& runner, const ExplainOptions& options) {
  if (const std::string mistake = op_of(c).misuse(c); !mistake.empty()) {
    e.blame = Blame::caller;
    e.conclusion = fmt::format("The call breaks cuDNN's contract: {}.", mistake);
    e.next_steps = {"Mend the call, or upgrade the framework that makes it."};
    return;
  }
  const Shrunk& shrunk = e.shrunk.emplace(shrink(
      c, *e.replay, [&](const Case& probe) { return runner.run(probe); }, options.shrink));
  const Case* same = find_in_corpus(shrunk, options.corpus, [&](const Case& other) {
    return shrunk.result.refused() ? same_status_category(other.expect, shrunk.result.failure->status)
                                   : other.known && matches(*other.known, shrunk.result);
  });
  if (same != nullptr) e.same_as = same->id;
  if (e.replay->refused()) return blame_refusal(e, c);
  e.blame = Blame::cudnn;
  e.conclusion = fmt::format(
      "The call is valid, nothing is found amiss with the installation, and alone it {}.", shrunk.sentence());
  e.report = write_bundle(options.report_folder, c, *e.replay, runner, shrunk);
  e.next_steps = {
      fmt::format("Send {} to NVIDIA; repro.cpp beside it needs only CUDA and cuDNN.", e.report.string()),
      "`dnnrepro bisect` can tell whether another cuDNN is free of it."};
}

Explanation replay(const Case& c, std::vector<Finding> findings, const ExplainOptions& options) {
  Runner runner(options.run);
  Explanation e{.findings = std::move(findings)};
  const Result& result =
      e.replay.emplace(run_until_failure(c, [&](const Case& probe) { return runner.run(probe); }));
  e.environment = runner.environment();
  if (result.observed == Verdict::skipped) {
    e.conclusion = fmt::format("The case cannot be replayed here: {}.", result.reason);
    return e;
  }
  if (result.blames_environment() && !blame_findings(e)) e.findings = diagnose_run(e.environment, {result});
  if (blame_findings(e)) return e;
  if (is_failure(result.observed)) {
    blame_failure(e, c, runner, options);
    return e;
  }
  e.conclusion = "The call passes when it is replayed alone, which clears nobody.";
  e.next_steps = kAfterPassingReplay;
  return e;
}

}  // namespace

Explanation explain_case(const Case& c, const ExplainOptions& options) {
  return replay(c, diagnose_program(options.run), options);
}

Explanation explain_program(const Words& command, const Captured& captured, ExplainOptions options) {
  Explanation e{.findings = diagnose_program(options.run, command, captured.libraries)};
  if (options.run.cudnn.empty()) options.run.cudnn = captured.library;
  const Imported& log = captured.log;
  if (const ImportedCase* suspect = log.suspect()) {
    e = replay(suspect->c, std::move(e.findings), options);
    const bool replay_failed = e.replay->failure.has_value();
    if (e.blame == Blame::cudnn && suspect->failure &&
        !(replay_failed && same_status_category(suspect->failure->status, e.replay->failure->status)))
      e.conclusion +=
          fmt::format(" The program's own call failed differently, with {}.", suspect->failure->status);
    return e;
  }
  if (captured.status == 0 && log.other_failures.empty()) {
    e.blame = Blame::none;
    e.conclusion = log.records == 0 ? "The program ended well, and never called cuDNN."
                                    : "The program ended well, and no cuDNN call failed.";
    if (!log.cases.empty())
      e.next_steps = {"To look for wrong results, `dnnrepro capture` its calls and `dnnrepro run` them."};
  } else if (!blame_findings(e)) {
    e.conclusion =
        log.other_failures.empty()
            ? fmt::format("The program ended with {}, but no cuDNN call that can be replayed had failed.",
                          describe_exit(captured.status))
            : fmt::format("{} failed with {}, and is not a call that can be replayed.",
                          log.other_failures[0].call, log.other_failures[0].status);
    e.next_steps = {"Give the program's error output to `dnnrepro doctor --from`.", kAfterPassingReplay[1],
                    kAfterPassingReplay[2]};
  }
  return e;
}

}  // namespace dnnrepro
