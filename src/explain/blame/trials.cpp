#include "explain/blame/trials.hpp"

#include "base/scratch_folder.hpp"
#include "explain/blame/bundle.hpp"
#include "explain/blame/incidents.hpp"
#include "explain/blame/trial_python.hpp"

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

// For a run in which nothing went wrong. That is proof only if the trouble would have shown in it.
void weigh_good_run(Workaround& workaround, const Captured& run, const Captured& first, const CallPlace& call,
                    const std::function<Captured()>& run_unchanged) {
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
  if (!meets_it_again(run_unchanged(), call)) {
    workaround.seen += ", but a further run with no change did not meet the trouble either";
    return;
  }
  workaround.verified = true;
  workaround.seen += ", and met the trouble again without the change";
  // Only two runs that did the same work can be compared.
  if (!first.ending.failed)
    workaround.cost = fmt::format("the run took {:.1f} s in place of {:.1f} s", run.seconds, first.seconds);
}

// Whether the job goes wrong just as before, though the op that was blamed is sound or out of the way.
bool fails_anyway(const Captured& run, const Captured& first) {
  if (const Incident* incident = first_incident(run))
    return incident->kind == Incident::Kind::nonfinite_input || incident->kind == Incident::Kind::overflow;
  return run.ending.failed && !run.ending.blames_gpu && run.ending.exception == first.ending.exception;
}

void try_in_turn(Explanation& e, const Strings& command, const Captured& first, CaptureOptions options) {
  const auto run_unchanged = [&command, options] {
    fmt::print(stderr,
               "dnnrepro: running the program again with no change, to see that the trouble comes back\n");
    return capture(command, options);
  };
  int trials = 0;
  for (Workaround& workaround : e.workarounds) {
    if (!workaround.can_be_tried() || ++trials > kMostTrials) continue;
    ScratchFolder scratch;
    options.variables = workaround.variables;
    try {
      if (!workaround.python.empty()) options.variables.merge(variables_to_run(workaround, scratch.path()));
    } catch (const InputError& error) {
      fmt::print(stderr, "dnnrepro: a workaround cannot be tried: {}\n", error.what());
      continue;
    }
    fmt::print(stderr, "dnnrepro: running the program again, to try this: {}\n",
               printable(workaround.action));
    const Captured run = capture(command, options);
    if (run.ending.interrupted) return;
    workaround.seen = trouble_in(run);
    if (workaround.seen.empty()) return weigh_good_run(workaround, run, first, *e.call, run_unchanged);
    workaround.verified = false;
    if (!fails_anyway(run, first)) continue;
    e.conclusion = fmt::format(
        "The job goes wrong without this call too, so look first at the program, as at its learning rate. "
        "With a workaround in place: {} Apart from that: {}",
        run.ending.exception.empty() ? workaround.seen : run.ending.exception + ".", e.conclusion);
    return;
  }
}

}  // namespace

void try_workarounds(Explanation& e, const Strings& command, const Captured& first, CaptureOptions options) {
  try_in_turn(e, command, first, std::move(options));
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

}  // namespace dnnrepro
