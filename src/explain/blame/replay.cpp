#include "explain/blame/replay.hpp"

#include "base/scratch_folder.hpp"
#include "doctor/examine.hpp"
#include "explain/blame/delivery.hpp"
#include "explain/blame/own_data.hpp"
#include "explain/blame/workarounds.hpp"
#include "model/case/status.hpp"
#include "results/check/observed.hpp"
#include "results/check/outputs.hpp"
#include "results/check/verdict.hpp"
#include "run/controls.hpp"
#include "search/causes.hpp"

namespace dnnrepro {
namespace {

void blame_refusal(Explanation& e, const Case& c) {
  const bool unsupported = same_status_category(e.replay->failure->status, "NOT_SUPPORTED");
  const bool is_limit = unsupported || !e.same_as.empty() || c.shows == "limit";
  e.evidence.insert(is_limit ? Fact::refused_as_limit : Fact::breaks_contract);
  e.conclusion = fmt::format("cuDNN {} before computing anything: the case {}.",
                             is_limit ? "declines this as beyond its limits" : "rejects these arguments",
                             e.shrunk->sentence());
  if (!is_limit) e.next_steps = {"Change the call as cuDNN's message says."};
  if (e.blame() == Blame::limit) e.next_steps = {"Stay within the limit, or keep this op away from cuDNN."};
}

// What `c` does on another GPU of the same model, if there is one that can run it.
std::optional<Result> on_sibling(const Case& c, const Environment& environment, RunOptions options) {
  const Gpu own = environment.gpus.at(options.gpu);
  for (const Gpu& gpu : environment.gpus) {
    if (gpu.index == own.index || gpu.name != own.name) continue;
    options.gpu = gpu.index;
    Runner sibling(options);
    Result result = run_until_failure(c, [&](const Case& probe) { return sibling.run(probe); });
    if (result.observed != Verdict::skipped && !result.blames_environment()) return result;
  }
  return std::nullopt;
}

void blame_gpu(Explanation& e, const std::string& evidence) {
  e.evidence.insert(Fact::passes_on_another_gpu);
  e.conclusion = fmt::format("GPU {} is faulty: {}.", e.replay->gpu, evidence);
  e.next_steps = {"Leave this GPU out with CUDA_VISIBLE_DEVICES.",
                  "Look for Xid and ECC errors in `dmesg` and `nvidia-smi -q`, and have the GPU tested."};
}

// True unless this GPU passes other cases, which any other blame needs.
bool blame_unsound_machine(Explanation& e, const Case& c, Runner& runner) {
  const Controls controls = run_controls(runner, c.op());
  if (controls.machine_is_sound()) return false;
  e.next_steps = {"Try this case with another cuDNN (--cudnn), or on another machine."};
  if (!controls.machine_is_broken()) {
    e.conclusion =
        fmt::format("The call fails alone, but {}, so the machine may be at fault as well as cuDNN.",
                    controls.failed.empty() ? "no other case could run here" : controls.failures_text());
    return true;
  }
  const std::vector<Case> tiny = tiny_cases();
  const std::optional<Result> elsewhere = on_sibling(
      *std::ranges::find(tiny, controls.failed.front(), &Case::id), e.environment, runner.options());
  if (elsewhere && is_right(elsewhere->observed)) {
    blame_gpu(e, fmt::format("{}, and that one passes on GPU {}", controls.failures_text(), elsewhere->gpu));
    return true;
  }
  e.evidence.insert(elsewhere ? Fact::installation_is_broken : Fact::controls_fail);
  e.conclusion =
      fmt::format("The failure is not particular to this call: {}. {}", controls.failures_text(),
                  elsewhere ? "Another GPU fails too, so the driver or this copy of cuDNN is broken."
                            : "The GPU, its driver or this copy of cuDNN is broken.");
  return true;
}

// The case without its misuse, if it still fails in the same way: the misuse is then not the cause.
std::optional<std::pair<Case, Result>> failing_legal_neighbour(const Case& c, const Result& failure,
                                                               Runner& runner) {
  for (const Trait& trait : traits_of(c)) {
    const std::optional<Case> legal = without(c.workload(), trait);
    if (!legal || op_of(c).misuse(*legal)) continue;
    Result result = runner.run(*legal);
    if (result.signature() == failure.signature()) return std::pair(*legal, std::move(result));
  }
  return std::nullopt;
}

void blame_failure(Explanation& e, Case c, Runner& runner, const ExplainOptions& options) {
  e.evidence.insert(Fact::fails_alone);
  if (blame_unsound_machine(e, c, runner)) return;
  e.evidence.insert(Fact::controls_pass);
  Result failure = *e.replay;
  if (const Misuse misuse = op_of(c).misuse(c).on(e.environment.cudnn_version()); explains(misuse, failure)) {
    const auto legal = failing_legal_neighbour(c, failure, runner);
    if (!legal) {
      e.evidence.insert(Fact::breaks_contract);
      e.conclusion = misuse.sentence() + ".";
      e.next_steps = {"Change the call, or upgrade the framework that makes it."};
      return;
    }
    std::tie(c, failure) = *legal;
  }
  const std::optional<Result> elsewhere =
      on_sibling(as_observed(c, failure), e.environment, runner.options());
  if (elsewhere && is_right(elsewhere->observed))
    return blame_gpu(e,
                     fmt::format("the same case passes on GPU {}, which is the same model", elsewhere->gpu));

  options.progress("the call fails alone too; looking for the smallest case that does");
  ScratchFolder slices;
  ShrinkOptions shrinking = options.shrink;
  if (!files_of(c).empty()) {
    shrinking.slices = slices.path();
    shrinking.confirmations = 1;  // a run on real tensors is slow
  }
  Shrunk& shrunk = e.shrunk.emplace(shrink(
      c, failure, [&](const Case& probe) { return runner.run(probe); }, shrinking));

  const Case* same = find_in_corpus(shrunk, options.corpus, [&](const Case& other) {
    return shrunk.result.refused() ? same_status_category(other.expect, shrunk.result.failure->status)
                                   : other.known && other.known->applies_to(e.environment.cudnn_version()) &&
                                         resembles(*other.known, shrunk.result);
  });
  if (same != nullptr) e.same_as = same->id;
  if (const KnownProblem* problem = known_problem_of(e); problem != nullptr && same == nullptr)
    e.same_as = problem->cases[0];
  Delivery delivery(e, options);
  if (failure.refused()) return blame_refusal(e, c);
  if ((same != nullptr && same->shows == "undocumented") ||
      (c.shows == "undocumented" && failure.verdict == Verdict::known)) {
    e.evidence.insert(Fact::undocumented);
    e.conclusion = fmt::format(
        "cuDNN's documents neither promise nor rule out what happens here: the case {}.", shrunk.sentence());
    e.next_steps = {"Change the call so that it is like the one that passes."};
    return;
  }

  e.conclusion = fmt::format("The call is valid, this GPU passes other cases, and alone it {}.",
                             shrunk.boundary || shrunk.complete ? shrunk.sentence() : "fails too");
  if (elsewhere && is_failure(elsewhere->observed))
    e.conclusion += fmt::format(" It fails on GPU {} too.", elsewhere->gpu);
  if (const KnownProblem* problem = known_problem_of(e); problem != nullptr && !problem->source.empty())
    e.conclusion += fmt::format(" It has been reported: {}", problem->source);
  e.workarounds = workarounds_for(c, e, delivery.options_with_folder(), runner);
  options.progress("writing the report, and running its programs");
  delivery.write_report(c, failure, runner);
}

}  // namespace

bool blame_findings(Explanation& e) {
  // That some other call failed, for no known reason, does not show the machine to be at fault.
  const bool machine_failed = !e.replay || e.replay->blames_environment();
  const auto error = std::ranges::find_if(e.findings, [&](const Finding& f) {
    return f.is_error() && (machine_failed || f.code != "call-failed");
  });
  if (error == e.findings.end()) return false;
  e.evidence.insert(error->code == "framework-bug" ? Fact::framework_bug
                    : error->code == "low-memory"  ? Fact::memory_was_full
                    : error->code == "call-failed" ? Fact::controls_fail
                                                   : Fact::installation_is_broken);
  e.conclusion = error->message;
  e.next_steps = {error->fix};
  return true;
}

Result Replay::run(const Case& c, bool once) {
  return once ? runner_.run(c) : run_until_failure(c, [&](const Case& probe) { return runner_.run(probe); });
}

Explanation Replay::explain(const Case& c, const Result& result) {
  Explanation e{.findings = findings_, .replay = result, .environment = runner_.environment()};
  if (result.observed == Verdict::skipped) {
    e.conclusion = fmt::format("The case cannot be replayed here: {}.", result.reason);
    return e;
  }
  if (result.blames_environment() && !blame_findings(e)) e.findings = diagnose_run(e.environment, {result});
  if (blame_findings(e)) return e;
  if (is_failure(result.observed)) {
    blame_failure(e, c, runner_, options_);
    if (e.blame() == Blame::limit) e.workarounds = workarounds_for(c, e, options_, runner_);
    if (e.shrunk && e.report.empty() && !files_of(e.shrunk->smallest).empty()) {
      const Strings names = files_of(e.shrunk->smallest);
      e.next_steps.push_back(
          fmt::format("The values of {} are in {}.", join(names),
                      fs::path(e.shrunk->smallest.data.at(names[0]).path).parent_path().string()));
    }
    return e;
  }
  e.conclusion = result.observed == Verdict::inconclusive
                     ? "The call runs when it is replayed alone, but its results could not be checked."
                 : result.observed == Verdict::imprecise
                     ? fmt::format("Alone, the call is imprecise, which is no defect: {}.", result.reason)
                     : "The call passes when it is replayed alone, so the cause is not known: it may lie in "
                       "what a replay lacks.";
  e.next_steps = {
      "The replay has generated data. `dnnrepro explain -- COMMAND` sees the program's own tensors.",
      "The replay has the GPU's memory to itself. Watch nvidia-smi while the program is running.",
      "An earlier kernel's fault can surface in a later call. Run the program with CUDA_LAUNCH_BLOCKING=1, "
      "or "
      "under compute-sanitizer."};
  return e;
}

void note_other_failure(Explanation& e, const std::optional<LoggedFailure>& programs) {
  if (e.blame() != Blame::cudnn || !programs) return;
  if (!e.replay->failure || !same_status_category(programs->status, e.replay->failure->status))
    e.conclusion += fmt::format(" The program's own call failed differently, with {}.", programs->status);
}

Explanation explain_case(const Case& c, const ExplainOptions& options) {
  Replay replay(options, diagnose_program(options.run));
  return replay.explain(c, replay.run(c));
}

}  // namespace dnnrepro
