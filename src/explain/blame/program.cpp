// Explains a whole program, or its log, by the likeliest of the things that went wrong in it.
#include "doctor/examine.hpp"
#include "doctor/machine/python.hpp"
#include "explain/blame/incidents.hpp"
#include "explain/blame/replay.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostIncidents = 3;  // each takes seconds to replay
constexpr const char* kKeepTheWatcher =
    "If the program does use cuDNN, see that its environment reaches it. `env -i`, sudo, ssh and containers "
    "drop LD_PRELOAD and DNNREPRO_WATCH; put explain inside those.";
// Its cache's key in MHA.cpp lacks those strides. cuDNN is told of the old ones, so the call looks right.
constexpr const char* kStalePlans =
    "One fault cannot be seen from here. PyTorch 2.11, and perhaps others before 2.16, reuses an attention "
    "plan when "
    "only the strides of the output's gradient change, and its gradients are then wrong. If that layout "
    "varies for "
    "one shape, make it contiguous in a hook, or upgrade to 2.16.";
constexpr size_t kErrorTextBytes = 8 << 10;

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
  found.errors = captured.ending.error_names;
  found.error_output = captured.error_output;
  return found;
}

class ProgramExplainer {
 public:
  ProgramExplainer(const Strings& command, const Captured& captured, const ExplainOptions& options)
      : command_(command), captured_(captured), given_(options) {}

  Explanation explain() {
    std::optional<Explanation> first;
    const auto settles = [&](Explanation e) {
      const bool settled = e.blame() != Blame::unknown;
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
      if (incident.tentative && e.blame() != Blame::cudnn && !differs_alone) continue;
      if (settles(std::move(e))) return with_ending(*first, incident);
      // What ended the program is the answer, even if that is "unknown".
      if (incident.kind < Incident::Kind::crashed && !incident.survived && captured_.logged_calls == 0)
        return *first;
    }
    const ImportedCase* suspect = captured_.log.suspect();
    if (suspect != nullptr && can_replay() &&
        ((captured_.ending.failed && captured_.ending.blames_gpu) ||
         (suspect->failure && !captured_.ending.failed))) {
      RunOptions run = given_.run;
      if (suspect->gpu != 0) run.gpu = suspect->gpu;
      std::vector<Finding> findings = findings_on(run);
      settles(explain_logged_case(*suspect, options_on(run), std::move(findings)));
    }
    return first ? *first : captured_.ending.failed ? explain_bad_end() : explain_good_end();
  }

  // A GPU or a cuDNN that is at fault says nothing by its times.
  Costs costs(Blame blame) const {
    const TimeAccount& times = captured_.times;
    std::optional<RunOptions> run;
    if (blame == Blame::none && can_replay()) {
      run = given_.run;
      if (times.gpu_seconds >= kLeastSeconds && !times.calls.empty()) {
        const CallKind& heaviest = *times.calls.front().kind;
        choose_gpu(*run,
                   {.gpu = heaviest.gpu, .pci = heaviest.pci, .visible_devices = times.visible_devices});
      }
      run = with_programs_cudnn(*run);
    }
    Costs found = find_costs(
        times, captured_.framework, [this] { return circumstances_of(captured_).framework_version(); }, run,
        given_.progress);
    for (Cost& cost : found.list) {
      if (cost.slow_engine) write_slow_engine(cost, given_.report_folder);
    }
    return found;
  }

 private:
  bool can_replay() const {
    return !given_.run.cudnn.empty() || captured_.library.empty() || is_present(captured_.library);
  }

  bool replays_on_programs_cudnn() const {
    const fs::path& library = captured_.library;
    if (library.empty() || given_.run.cudnn.empty()) return can_replay();
    const fs::path folder = Runner(given_.run).environment().cudnn_folder;
    return is_folder(folder) && contains(list_folder(folder) | std::views::transform(real_path), library);
  }

  RunOptions with_programs_cudnn(RunOptions run) const {
    if (run.cudnn.empty()) run.cudnn = captured_.library;
    return run;
  }

  ExplainOptions options_on(const RunOptions& run) const {
    ExplainOptions options = given_;
    options.run = with_programs_cudnn(run);
    options.framework = captured_.framework;
    options.can_replay = can_replay();
    if (!replays_on_programs_cudnn()) options.programs_cudnn = captured_.library;
    options.program_circumstances = [this] { return circumstances_of(captured_); };
    if (!given_.seconds_are_given)
      options.shrink.seconds =
          std::max(kLeastSecondsToShrink, kSecondsUntilReport - captured_.since_end.seconds());
    return options;
  }

  std::vector<Finding> findings_on(const RunOptions& run) {
    if (!findings_.contains(run.gpu) && can_replay()) {
      given_.progress("checking the machine");
      // A job may remove its copy of cuDNN as it ends, which is no fault of the machine's.
      Strings libraries = captured_.libraries;
      std::erase_if(libraries, [](const std::string& file) { return !is_present(file); });
      findings_[run.gpu] = diagnose_program(run, command_, libraries);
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

  bool may_reuse_stale_plans() const {
    if (captured_.framework != "PyTorch") return false;
    const std::optional<Release> version = circumstances_of(captured_).framework_version();
    return !version || version->first < Version{2, 16, 0};
  }

  Explanation explain_good_end() {
    Explanation e{.evidence = {Fact::ended_well}};
    const Coverage& coverage = captured_.coverage;
    const char* ended = captured_.time_was_up          ? "The program was stopped"
                        : captured_.ending.interrupted ? "The program was interrupted"
                                                       : "The program ended well";
    if (coverage.seen == 0 && captured_.log.records == 0 && captured_.library.empty()) {
      e.conclusion =
          fmt::format("{}, but the watcher saw no cuDNN call, so nothing is known of cuDNN.", ended);
      e.next_steps = {kKeepTheWatcher};
      return e;
    }
    e.findings = findings_on(given_.run);
    if (captured_.logged_calls > 0 && !captured_.log.other_failures.empty()) {
      e.evidence.insert(Fact::incident);
      if (!blame_findings(e)) e.conclusion = unreplayable_text(captured_.log.other_failures.back());
      return e;
    }
    if (coverage.checked == 0) {
      // A tiny case that fails may only have met a defect, which says nothing of this program.
      if (!contains(e.findings | std::views::transform(&Finding::code), "call-failed") && blame_findings(e))
        return e;
      e.conclusion = fmt::format(
          "{}, and no cuDNN call failed. But no result could be checked, so cuDNN is not cleared.", ended);
      e.next_steps = {"`dnnrepro capture` its calls, and `dnnrepro run` them on generated data."};
      return e;
    }
    e.evidence.insert(Fact::calls_were_checked);
    const std::string counts =
        fmt::format("{} checked, and {} not", counted(coverage.checked, "distinct call"),
                    with_commas(coverage.unchecked_count()));
    e.conclusion = fmt::format("{}, and nothing was found wrong with cuDNN: {}.", ended, counts);
    if (const auto error = std::ranges::find_if(e.findings, &Finding::is_error); error != e.findings.end()) {
      e.evidence.insert(Fact::doctor_found_error);
      e.conclusion = fmt::format(
          "{}, and none of its calls was found wrong: {}. But the machine does not pass its checks. {}",
          ended, counts, error->message);
      e.next_steps = {error->fix};
    }
    if (coverage.has_attention_backward && may_reuse_stale_plans()) e.next_steps.emplace_back(kStalePlans);
    if (captured_.logged_calls > 0)
      e.next_steps.emplace_back(
          "To look for wrong results, `dnnrepro capture` its calls and `dnnrepro run` them.");
    return e;
  }

  // What the output suggests. The program may print anything, so this is never a blame.
  Strings hints() const {
    Strings found;
    if (const std::string& fault = captured_.ending.gpu_fault; !fault.empty()) {
      found.push_back(fmt::format(
          "The output speaks of {}, which the watcher did not see. {}", fault,
          source_of_gpu_error(fault) == GpuFault::Source::kernel
              ? "If that ended the program, CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer finds the kernel."
              : "Look for Xid and ECC errors in `dmesg` and `nvidia-smi -q`."));
    }
    const std::string_view output = captured_.error_output;
    for (const Finding& finding :
         examine_text(output.substr(output.size() - std::min(output.size(), kErrorTextBytes))).findings) {
      if (found.empty() && finding.is_error() && finding.confidence == Confidence::certain)
        found.push_back(fmt::format("The output suggests this: {} {}", finding.message, finding.fix));
    }
    if (captured_.coverage.seen + captured_.logged_calls == 0) found.emplace_back(kKeepTheWatcher);
    return found;
  }

  Explanation explain_bad_end() {
    const Ending& ending = captured_.ending;
    const std::vector<LoggedFailure>& others = captured_.log.other_failures;
    const bool cudnn_complained = ending.blames_gpu && !others.empty();
    const std::string how = ending.exception.empty() ? "with " + describe_exit(captured_.end.status) + "."
                                                     : "with " + ending.exception;
    Explanation e;
    const Coverage& coverage = captured_.coverage;
    if (const int64_t unscanned = coverage.seen - coverage.scanned + captured_.logged_calls;
        unscanned > 0 && ending.blames_numbers && !ending.mentions_gpu) {
      e.conclusion = fmt::format(
          "No cuDNN call failed, but the results of {} could not be seen, so cuDNN is not cleared. The "
          "program ended {}",
          counted(unscanned, "call"), how);
      e.next_steps = {"`dnnrepro capture` its calls, and `dnnrepro run` them on generated data."};
      return e;
    }
    if (!ending.mentions_gpu && !cudnn_complained && ending.gpu_fault.empty()) {
      e.evidence.insert(Fact::ended_of_its_own);
      e.conclusion = fmt::format("{} It failed for a reason of its own, {}",
                                 coverage.seen + captured_.logged_calls == 0
                                     ? "The watcher saw no cuDNN call."
                                     : "No cuDNN call of the program's failed, and none was found wrong.",
                                 how);
      return e;
    }
    e.findings = findings_on(given_.run);
    if (blame_findings(e)) return e;
    e.next_steps = hints();
    if (!cudnn_complained && !ending.blames_cudnn && ending.gpu_fault.empty() && captured_.logged_calls == 0)
      e.evidence.insert(Fact::ended_of_its_own);
    e.conclusion =
        cudnn_complained
            ? unreplayable_text(others.back())
            : fmt::format(
                  "No cuDNN call was seen to fail, and the machine passes its checks. The program ended {}",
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
  ProgramExplainer explainer(command, captured, options);
  Explanation e = explainer.explain();
  e.costs = explainer.costs(e.blame());
  e.coverage = captured.coverage;
  e.logged_calls = captured.logged_calls;
  e.seconds_after_program = captured.since_end.seconds();
  e.program = captured.end;
  return e;
}

Explanation preliminary_explanation(const Captured& captured) {
  Explanation e{.conclusion = "The program was told to end. Nothing had been found wrong until then.",
                .coverage = captured.coverage,
                .is_preliminary = true};
  const auto first = std::ranges::find_if_not(captured.incidents, &Incident::tentative);
  if (first == captured.incidents.end()) return e;
  e.call = first->call;
  e.conclusion = what_happened(*first) + " The program was told to end, and this has not been replayed yet.";
  return e;
}

}  // namespace dnnrepro
