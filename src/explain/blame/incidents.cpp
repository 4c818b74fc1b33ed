#include "explain/blame/incidents.hpp"

#include <ranges>

#include "base/scratch_folder.hpp"
#include "doctor/rules/rules.hpp"
#include "explain/blame/replay.hpp"
#include "explain/evidence/inspect_call.hpp"
#include "model/case/print.hpp"
#include "model/case/status.hpp"
#include "results/check/verdict.hpp"

namespace dnnrepro {
namespace {

using Kind = Incident::Kind;

// A second run seldom meets the trouble at exactly the same call. An RNN's backward call needs its forward
// one.
constexpr uint64_t kCallsAround = 32;
constexpr int kRunsForARareFault = 20;

const Strings kFindTheKernel{
    "Run the program with CUDA_LAUNCH_BLOCKING=1: its traceback then ends at the operation that faulted.",
    "Or run it under compute-sanitizer, which names the kernel and the address."};

std::string short_text(const CallPlace& call) {
  Strings parts{call.op.empty() ? call.function : call.op + " " + call.pass, call.source, call.module};
  if (call.in_graph) parts.push_back(fmt::format("replay {}", with_commas(call.step)));
  std::erase(parts, "");
  return fmt::format("call {} ({})", with_commas(static_cast<int64_t>(call.ordinal)), join(parts));
}

void settle(Explanation& e, Fact fact, std::string conclusion, Strings next_steps) {
  e.evidence.insert(fact);
  e.conclusion = std::move(conclusion);
  e.next_steps = std::move(next_steps);
}

void want_second_run(Explanation& e, const Incident& incident) {
  if (incident.subject == nullptr || !incident.subject->c || incident.subject->tensors.empty() ||
      incident.subject->recorded)
    return;
  const uint64_t ordinal = incident.call->ordinal;
  const bool needs_forward = !incident.subject->live()->carried.empty();
  const uint64_t before = needs_forward ? 16 * kCallsAround : kCallsAround;
  e.for_a_second_run = {needs_forward ? 0 : incident.subject->watchers_task,
                        ordinal - std::min(ordinal, before), ordinal + kCallsAround};
}

void blame_arguments(Explanation& e, const std::string& how) {
  settle(e, Fact::breaks_contract, Misuse{how}.sentence() + ".",
         {"Change what the program passes to this call, or upgrade the framework that makes it."});
}

void explain_earlier_fault(Explanation& e, const Incident& incident) {
  const GpuFault::Source source = source_of_gpu_error(incident.gpu_error);
  if (source == GpuFault::Source::hardware) {
    return settle(e, Fact::hardware_error, fmt::format("The GPU reported {}.", incident.gpu_error),
                  {"Look for Xid and ECC errors in `dmesg` and `nvidia-smi -q`, and have the GPU tested."});
  }
  if (source == GpuFault::Source::unclear) {
    return settle(
        e, Fact::incident,
        fmt::format("The GPU stopped at {}, which may come from a kernel, the hardware or another program.",
                    incident.gpu_error),
        {"Look for Xid errors in `dmesg`.", kFindTheKernel[1]});
  }
  const bool is_assert = incident.gpu_error == kDeviceAssert;
  e.evidence.insert(is_assert ? Fact::device_assert : Fact::fault_between_calls);
  if (incident.unseen_work && !is_assert) {
    return settle(
        e, Fact::unseen_work,
        fmt::format("The GPU stopped at {}. Some of cuDNN's kernels ran where the watcher could not follow "
                    "them, so it may or may not have been one of those.",
                    incident.gpu_error),
        kFindTheKernel);
  }
  std::string conclusion =
      fmt::format("A kernel that is not cuDNN's stopped the GPU with {}", incident.gpu_error);
  if (incident.previous) conclusion += fmt::format(", after {} had finished", short_text(*incident.previous));
  conclusion += incident.call
                    ? fmt::format(". It is not {}, which never began on the GPU.", short_text(*incident.call))
                    : ".";
  Strings steps = kFindTheKernel;
  if (is_assert)
    steps.insert(steps.begin(),
                 "The usual cause is an index out of range: in an embedding, a gather, or a loss's targets. "
                 "The failed assertion is in the program's output.");
  settle(e, Fact::fault_between_calls, conclusion, steps);
}

void explain_non_finite_input(Explanation& e, const Incident& incident) {
  const std::string found =
      fmt::format("An input was not finite before the call began: {}.", incident.detail);
  e.evidence.insert(Fact::input_not_finite);
  if (incident.unseen_work) {
    return settle(e, Fact::unseen_work,
                  found +
                      " It arose earlier, perhaps in a cuDNN call that could not be cleared, of this process "
                      "or another.",
                  {"Check that input, and work backwards from it."});
  }
  settle(
      e, Fact::input_not_finite,
      found + (incident.previous
                   ? fmt::format(" Every cuDNN call up to {} gave finite results, so it arose outside cuDNN, "
                                 "between that call and this one or in data that no call had read yet.",
                                 short_text(*incident.previous))
                   : " No cuDNN call came before, so it arose outside cuDNN."),
      {"Look at what makes that input: the data, a division, a logarithm or an exponential, or the "
       "optimiser's last update.",
       "In PyTorch, torch.autograd.set_detect_anomaly(True) finds a NaN in a backward pass. In JAX, set "
       "JAX_DEBUG_NANS=1."});
}

// The numbers explain themselves, unless the GPU cannot be trusted with any.
void explain_without_replay(Explanation& e, const Incident& incident) {
  if (contains(e.findings | std::views::transform(&Finding::code), "call-failed") && blame_findings(e))
    return;
  if (incident.kind == Kind::earlier_fault) return explain_earlier_fault(e, incident);
  if (incident.kind == Kind::nonfinite_input) return explain_non_finite_input(e, incident);
  if (incident.kind == Kind::undefined) {
    return settle(e, Fact::result_undefined,
                  fmt::format("The inputs leave the result undefined: {}.", incident.detail),
                  {"In an attention or a softmax, leave at least one position of each row unmasked, or mask "
                   "with a large finite number."});
  }
  settle(
      e, Fact::result_overflows, fmt::format("The true result does not fit its type: {}.", incident.detail),
      {"Give this layer a type with more range, such as bf16 or f32, or scale its inputs down.",
       incident.call->pass == "backward"
           ? "These are gradients: lower the loss scale, or clip them."
           : "If the values grew during training, lower the learning rate, or normalise before this layer."});
}

// True if the GPU was nearly full when the call failed.
bool blame_memory(Explanation& e, const Incident& incident) {
  if (!incident.memory || !incident.failure) return false;
  const Machine machine{.memory = incident.memory,
                        .memory_holders = incident.memory_holders,
                        .failures = {{incident.failure->call, incident.failure->status}}};
  const Findings findings = apply_rules(machine);
  if (!contains(findings | std::views::transform(&Finding::code), "low-memory")) return false;
  const Strings& holders = incident.memory_holders;
  settle(e, Fact::memory_was_full,
         fmt::format("{} failed with {} when the GPU had {} of {} free. {}", incident.failure->call,
                     incident.failure->status, human_bytes(static_cast<double>(incident.memory->free_bytes)),
                     human_bytes(static_cast<double>(incident.memory->total_bytes)),
                     holders.empty() ? "nvidia-smi did not say who held the rest."
                                     : fmt::format("The program was process {}, and nvidia-smi listed: {}.",
                                                   incident.call->process, join(holders, "; "))),
         {"Stop the other programs that hold the memory, use another GPU, or make the batch smaller.",
          "cuDNN cannot use what a framework has reserved. In PyTorch, call torch.cuda.empty_cache() first. "
          "In JAX, set XLA_PYTHON_CLIENT_PREALLOCATE=false."});
  return true;
}

class IncidentReplay {
 public:
  IncidentReplay(const Incident& incident, const ExplainOptions& options, std::vector<Finding> findings)
      : incident_(incident), options_(options), replay_(options, std::move(findings)) {}

  Explanation explain() {
    options_.progress("replaying the call alone");
    const bool has_tensors = incident_.snapshot != nullptr;
    Case c = *(has_tensors ? incident_.snapshot->kind : incident_.subject)->c;
    // A bad status seldom depends on the data, and generated data is nobody's secret.
    const bool is_about_values = incident_.kind == Kind::wrong || incident_.kind == Kind::unclear;
    Result result = has_tensors && is_about_values ? Result() : run(c, has_tensors);
    std::string obstacle;
    if (has_tensors && !is_failure(result.observed)) {
      try {
        result = run(c = with_real_tensors(), false);
      } catch (const InputError& error) {
        obstacle = fmt::format(" The program's tensors could not be saved for the replay: {}.", error.what());
        result = run(c, false);
      }
    }
    // Rounding on unkind data may go a little past a limit, and that is not what the program met.
    if (is_about_values && result.observed == Verdict::wrong && result.variants.empty() &&
        result.worst_tensor()->ratio() <= kMarginForBlame)
      result.observed = Verdict::inconclusive;
    Explanation e = replay_.explain(c, result);
    note_other_failure(e, incident_.failure);
    if (ran_without_fault(result.observed) && e.blame() == Blame::unknown)
      advise_after_passing(e, c, has_tensors && obstacle.empty());
    e.conclusion = what_happened(incident_) + " " + e.conclusion + obstacle;
    if (!options_.programs_cudnn.empty())
      e.conclusion += fmt::format(" The program loaded {}, and the replay used {} from {}.",
                                  options_.programs_cudnn, e.environment.cudnn, e.environment.cudnn_folder);
    return e;
  }

 private:
  Case with_real_tensors() {
    Case c = incident_.snapshot->workload();
    incident_.snapshot->save_inputs(c, scratch_.path());
    normalise(c);
    return c;
  }

  // An engine may refuse our graph where it took the program's, which differed in what does not matter.
  Result run(Case& c, bool once) {
    Result result = replay_.run(c, once);
    const bool was_refused = incident_.failure && is_refusal(incident_.failure->status);
    if (!result.refused() || was_refused || c.params.erase("engine") == 0) return result;
    c.params.erase("knobs");
    return replay_.run(c, once);
  }

  void advise_after_passing(Explanation& e, const Case& c, bool had_tensors) const {
    if (blame_memory(e, incident_)) return;
    if (!options_.programs_cudnn.empty()) {
      e.conclusion = "Alone, and on another cuDNN than the program's, the call does not fail.";
      e.next_steps = {"Leave out --cudnn, so that the call is replayed on the program's own."};
      return;
    }
    if (!had_tensors) {
      e.conclusion = "With generated data, the call does not fail alone.";
      e.next_steps = incident_.kind == Kind::faulted ? kFindTheKernel : Strings();
      return want_second_run(e, incident_);
    }
    if (e.replay->observed == Verdict::pass)
      e.conclusion =
          "Alone, on the same tensors, the call is right, so the cause lies in what was going on around it.";
    if (!incident_.snapshot->slice.empty())
      e.conclusion += " Only a slice of the call was kept, so a defect that needs the whole would not show.";
    weigh_gpu_against_race(e, c);
  }

  // A faulty GPU errs whatever else runs, and at any op. A race needs a second stream, and goes when calls
  // wait.
  void weigh_gpu_against_race(Explanation& e, const Case& c) const {
    if (incident_.times_checked > 1) {
      e.conclusion += fmt::format(" In the program, {} of the {} such calls that were checked were wrong.",
                                  incident_.times_wrong, incident_.times_checked);
    }
    if (incident_.other_wrong_calls > 0)
      e.conclusion +=
          fmt::format(" So were {}.", counted(incident_.other_wrong_calls, "other distinct call"));
    if (incident_.streams > 0) {
      e.conclusion +=
          incident_.streams > 1
              ? fmt::format(" It called cuDNN on {} streams, so a race is possible.", incident_.streams)
              : " It called cuDNN on one stream, so a race would be with other work, such as copies or "
                "collectives.";
    }
    if (e.replay->observed == Verdict::pass) {
      options_.progress("repeating the call, to see whether the GPU errs now and then");
      RunOptions run = options_.run;
      run.repeat = kRunsForARareFault;
      const Result repeated = Runner(run).run(c);
      e.conclusion += is_failure(repeated.observed)
                          ? fmt::format(
                                " But in {} more runs alone it failed: {}. That points to the GPU, or to a "
                                "race inside cuDNN.",
                                run.repeat, repeated.reason)
                          : fmt::format(" It was right in {} more runs alone.", run.repeat);
    }
    e.next_steps = {
        "Run the job on another GPU. If the errors stay with this GPU, it is faulty: look for Xid and ECC "
        "errors in "
        "`dmesg` and `nvidia-smi -q`, and test it with `dnnrepro run --repeat 20`.",
        "Run the job with CUDA_LAUNCH_BLOCKING=1. If the errors go, it is a race: look for another stream or "
        "thread "
        "that uses the call's tensors or workspace at the same time.",
        "If they stay in both, look for a buffer that is too small, with compute-sanitizer."};
  }

  const Incident& incident_;
  const ExplainOptions& options_;
  ScratchFolder scratch_;
  Replay replay_;
};

}  // namespace

std::string what_happened(const Incident& incident) {
  if (incident.kind == Kind::earlier_fault) return fmt::format("The GPU stopped at {}.", incident.gpu_error);
  const std::string& function = incident.call->function;
  if (incident.kind == Kind::faulted)
    return fmt::format("The GPU stopped at {} while the kernels of {} ran.", incident.gpu_error, function);
  if (incident.kind == Kind::crashed) return fmt::format("{} {}.", function, incident.detail);
  if (incident.kind == Kind::unclear)
    return fmt::format("The call's outputs turned non-finite, though its inputs were finite: {}.",
                       incident.detail);
  if (incident.kind != Kind::failed) return fmt::format("In the program, {}.", incident.detail);
  return describe(Failure{function, incident.failure->status, incident.failure->message}) +
         (incident.survived ? ", and the program went on." : ".");
}

Explanation explain_incident(const Incident& incident, const ExplainOptions& options,
                             std::vector<Finding> findings) {
  Explanation e{.findings = std::move(findings)};
  const bool is_about_data = contains(
      std::array{Kind::earlier_fault, Kind::nonfinite_input, Kind::overflow, Kind::undefined}, incident.kind);
  if (is_about_data) {
    explain_without_replay(e, incident);
  } else if (const std::string& breach = incident.subject->breach;
             !breach.empty() || !incident.subject->misplaced.empty()) {
    blame_arguments(e, breach.empty() ? incident.subject->misplaced : breach);
    if (incident.kind != Kind::breach) e.conclusion = what_happened(incident) + " " + e.conclusion;
  } else if (incident.kind == Kind::unclear && incident.snapshot == nullptr) {
    e.conclusion = what_happened(incident);
    want_second_run(e, incident);
  } else if (!options.can_replay) {
    e.conclusion = fmt::format("{} It cannot be replayed, since the program's cuDNN, {}, is gone.",
                               what_happened(incident), options.programs_cudnn);
    e.next_steps = {"Keep that copy of cuDNN until explain has ended, or name another copy with --cudnn."};
  } else if (incident.subject->c) {
    e = IncidentReplay(incident, options, e.findings).explain();
  } else if (!blame_memory(e, incident) && !blame_findings(e)) {
    const std::string& why = incident.subject->read.uncovered;
    e.conclusion = fmt::format("{} It is not a call that can be replayed{}.", what_happened(incident),
                               why.empty() ? "" : ": " + why);
    e.next_steps = {
        "For cuDNN's own account of it, run the program with CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=stderr."};
  }
  e.evidence.insert(Fact::incident);
  e.call = incident.call;
  return e;
}

}  // namespace dnnrepro
