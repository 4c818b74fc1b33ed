#include "explain/blame/trials.hpp"

#include "base/scratch_folder.hpp"
#include "explain/blame/bundle.hpp"
#include "explain/blame/incidents.hpp"
#include "explain/blame/trial_python.hpp"
#include "explain/blame/upgrade.hpp"
#include "explain/evidence/other_cudnn.hpp"

namespace dnnrepro {
namespace {

constexpr int kMostTrials = 3;

const Incident* first_incident(const Captured& run) {
  const auto found = std::ranges::find_if_not(run.incidents, &Incident::tentative);
  return found != run.incidents.end() ? &*found : nullptr;
}

// Empty if nothing went wrong.
std::string trouble_in(const Captured& run) {
  if (const Incident* incident = first_incident(run)) return what_happened(*incident);
  if (run.log.suspect() != nullptr) return "A cuDNN call failed.";
  return run.ending.failed ? fmt::format("The program ended with {}.", describe_exit(run.end.status)) : "";
}

// Training is seldom deterministic, so the place may move a little.
bool meets_it_again(const Captured& run, const CallPlace& call) {
  if (call.process == 0) return run.log.suspect() != nullptr && run.log.suspect()->c.op() == call.op;
  return std::ranges::any_of(run.incidents, [&](const Incident& incident) {
    return incident.call && incident.call->op == call.op &&
           std::max(incident.call->ordinal, call.ordinal) - std::min(incident.call->ordinal, call.ordinal) <=
               call.ordinal / 4;
  });
}

// A run's time from where the first run made its first cuDNN call. A remedy may leave it with no such call.
double seconds_of_work(const Captured& run, const Captured& first) {
  constexpr double kLeastShareLeft = 0.2;
  const double lead = first.seconds_on_cuda - first.times.seconds;
  // What came before varies from run to run, so a very short rest cannot be told from that.
  return std::max(run.seconds_on_cuda - lead, kLeastShareLeft * run.seconds_on_cuda);
}

bool did_less(const Captured& control, const Captured& first) {
  return 10 * control.coverage.seen < 9 * first.coverage.seen;
}

bool can_be_timed(const Captured& control, const Captured& first) {
  return !did_less(control, first) && !control.ending.failed && !control.ending.interrupted;
}

struct Work {
  double before;
  double after;
};

// The first run may have met cold caches or a busy host, which is no merit of a change. So of it and a
// further run without the change, the quicker start and the quicker work count.
Work work_of(const Captured& run, const Captured& first, const Captured& control) {
  const Captured& other = can_be_timed(control, first) ? control : first;
  return {std::min(first.times.seconds, other.times.seconds),
          std::max(seconds_of_work(run, first), seconds_of_work(run, other))};
}

// For a run in which nothing went wrong. That is proof only if the trouble would have shown in it.
void weigh_good_run(Workaround& workaround, const Captured& run, const Captured& first, const CallPlace& call,
                    const std::function<Captured()>& run_again) {
  const bool was_watched_there =
      std::cmp_greater_equal(run.coverage.seen, call.ordinal) && run.coverage.checked_ops.contains(call.op);
  workaround.seen = fmt::format("the program ended well after {:.1f} s and {}", run.seconds,
                                counted(run.coverage.seen, "cuDNN call"));
  if (!was_watched_there && !first.ending.failed) {
    workaround.seen += ", but it did so before too, and its results could no longer be watched";
    return;
  }
  // A job may be flaky, or find its own checkpoint and end at once. This run comes last, so that it has
  // whatever the trial had.
  const Captured control = run_again();
  if (!meets_it_again(control, call)) {
    workaround.seen += ", but a further run with no change did not meet the trouble either";
    return;
  }
  workaround.verified = true;
  workaround.seen += ", and met the trouble again without the change";
  // Only two runs that did the same work can be compared.
  if (first.ending.failed) return;
  workaround.cost =
      fmt::format("the run took {:.1f} s in place of {:.1f} s", run.seconds,
                  can_be_timed(control, first) ? std::min(first.seconds, control.seconds) : first.seconds);
  const auto [before, after] = work_of(run, first, control);
  if (before > 0) workaround.speedup = before / after;
}

// Whether the job goes wrong just as before, though the op that was blamed is sound or out of the way.
bool fails_anyway(const Captured& run, const Captured& first) {
  if (const Incident* incident = first_incident(run))
    return incident->kind == Incident::Kind::nonfinite_input || incident->kind == Incident::Kind::overflow;
  return run.ending.failed && !run.ending.blames_gpu && run.ending.exception == first.ending.exception;
}

Captured run_unchanged(const Strings& command, const CaptureOptions& options) {
  fmt::print(stderr,
             "dnnrepro: running the program again with no change, to see that the trouble comes back\n");
  return capture(command, options);
}

// Nothing if it cannot be tried.
std::optional<Captured> run_with(const Workaround& workaround, const Strings& command,
                                 CaptureOptions options) {
  ScratchFolder scratch;
  options.variables = workaround.variables;
  try {
    if (!workaround.python.empty()) options.variables.merge(variables_to_run(workaround, scratch.path()));
  } catch (const InputError& error) {
    fmt::print(stderr, "dnnrepro: a workaround cannot be tried: {}\n", error.what());
    return {};
  }
  fmt::print(stderr, "dnnrepro: running the program again, to try this: {}\n", printable(workaround.action));
  return capture(command, options);
}

void weigh_remedy(Workaround& remedy, const Cost& cost, const Captured& run, const Captured& first,
                  const std::function<Captured()>& run_again) {
  constexpr double kLeastSpeedup = 1.05;
  remedy.seen = trouble_in(run);
  if (!remedy.seen.empty()) {
    remedy.verified = false;
    return;
  }
  // A job may also be quicker because it has found its own checkpoint. Only a further run tells.
  const bool seems_quicker = first.times.seconds >= kLeastSpeedup * seconds_of_work(run, first);
  const Captured control = seems_quicker ? run_again() : first;
  const auto [before, after] = work_of(run, first, control);
  remedy.seen = fmt::format("{:.1f} s in place of {:.1f} s", after, before);
  if (did_less(control, first)) {
    remedy.seen += ", but a further run with no change did less work too";
    return;
  }
  remedy.speedup = before / after;
  remedy.seen = fmt::format("{:.1f}× as fast, {}", *remedy.speedup, remedy.seen);
  if (cost.seconds) {
    remedy.verified = remedy.speedup >= kLeastSpeedup;
    return;
  }
  int64_t left = 0;
  for (const Cost& again : costs_on_host(run.times)) left = std::max(left, again.bytes.value_or(0));
  if (cost.cause == "workspace") {
    for (const TimeAccount::Call& call : run.times.calls) left = std::max(left, call.kind->workspace_bytes());
  }
  remedy.verified = left < kLeastBytes || *cost.bytes - left >= kLeastBytes;
  remedy.seen +=
      left < kLeastBytes ? ", with under 1 GiB" : ", with " + human_bytes(static_cast<double>(left));
}

// False if the user has had enough, or the job fails anyway.
bool try_in_turn(Explanation& e, const Strings& command, const Captured& first,
                 const CaptureOptions& options) {
  int trials = 0;
  for (Workaround& workaround : e.workarounds) {
    if (!workaround.can_be_tried() || ++trials > kMostTrials) continue;
    const std::optional<Captured> tried = run_with(workaround, command, options);
    if (!tried) continue;
    const Captured& run = *tried;
    if (run.ending.interrupted) return false;
    workaround.seen = trouble_in(run);
    if (workaround.seen.empty()) {
      weigh_good_run(workaround, run, first, *e.call, [&] { return run_unchanged(command, options); });
      return true;
    }
    workaround.verified = false;
    if (!fails_anyway(run, first)) continue;
    e.conclusion = fmt::format(
        "The job goes wrong without this call too, so look first at the program, as at its learning rate. "
        "With a workaround in place: {} Apart from that: {}",
        run.ending.exception.empty() ? workaround.seen : run.ending.exception + ".", e.conclusion);
    return false;
  }
  return true;
}

void try_other_release(Workaround& workaround, const Explanation& e, const Strings& command,
                       const Captured& first, const CaptureOptions& options) {
  CudnnCopy copy;
  try {
    copy = chosen_cudnn(fetch_release_of(workaround, e.environment));
  } catch (const InputError& error) {
    fmt::print(stderr, "dnnrepro: cuDNN {} cannot be tried: {}\n", workaround.cudnn->text(), error.what());
    return;
  }
  const Captured run =
      run_with({.action = workaround.action, .variables = variables_to_load(copy)}, command, options).value();
  workaround.seen = stray_library_in(run, copy);
  if (run.ending.interrupted || !workaround.seen.empty()) return;
  workaround.seen = trouble_in(run);
  if (workaround.seen.empty())
    return weigh_good_run(workaround, run, first, *e.call, [&] { return run_unchanged(command, options); });
  // A run that never got as far may only have failed to load that release.
  if (run.coverage.seen > 0) workaround.verified = false;
}

}  // namespace

void try_workarounds(Explanation& e, const Strings& command, const Captured& first,
                     const CaptureOptions& options) {
  const bool goes_on = try_in_turn(e, command, first, options);
  for (Workaround& workaround : e.workarounds) {
    if (goes_on && workaround.cudnn) try_other_release(workaround, e, command, first, options);
  }
  if (!e.bug_report) return;
  e.bug_report->circumstances.workarounds = e.workarounds;
  // What went wrong in a trial may quote the program's values.
  for (Workaround& each : e.bug_report->circumstances.workarounds) {
    if (each.verified == false) each.seen = "the program still went wrong";
  }
  try {
    write_report_page(e.report.parent_path(), *e.bug_report);
  } catch (const InputError& error) {
    e.next_steps.push_back(fmt::format("The report lacks what the workarounds did: {}.", error.what()));
  }
}

void try_remedies(std::vector<Cost>& costs, const Strings& command, const Captured& first,
                  const CaptureOptions& options) {
  std::map<std::string, Captured> runs;  // by action, since costs share their remedies
  std::optional<Captured> unchanged;
  const auto run_again = [&] {
    return unchanged ? *unchanged : unchanged.emplace(run_unchanged(command, options));
  };
  for (Cost& cost : costs) {
    for (Workaround& remedy : cost.workarounds) {
      if (!runs.contains(remedy.action) && remedy.can_be_tried() && runs.size() < kMostTrials) {
        if (std::optional<Captured> run = run_with(remedy, command, options))
          runs.emplace(remedy.action, std::move(*run));
      }
      if (!runs.contains(remedy.action)) continue;
      if (runs.at(remedy.action).ending.interrupted) return;
      weigh_remedy(remedy, cost, runs.at(remedy.action), first, run_again);
      if (unchanged && unchanged->ending.interrupted) return;
      if (remedy.verified == true) break;
    }
  }
}

}  // namespace dnnrepro
