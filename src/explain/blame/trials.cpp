#include "explain/blame/trials.hpp"

#include "base/scratch_folder.hpp"
#include "explain/blame/bundle.hpp"
#include "explain/blame/trial_python.hpp"

namespace dnnrepro {
namespace {

constexpr int kMostTrials = 3;

bool went_well(const Captured& run) {
  const auto is_real = [](const Incident& incident) { return !incident.tentative; };
  return !run.ending.failed && !run.stopped && std::ranges::none_of(run.incidents, is_real) &&
         run.log.suspect() == nullptr;
}

void try_in_turn(Explanation& e, const Strings& command, const Captured& first, CaptureOptions options) {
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
    workaround.verified = went_well(run);
    if (!*workaround.verified) continue;
    // Only two runs that did the same work can be compared.
    if (!first.ending.failed && !first.stopped)
      workaround.cost = fmt::format("the run took {:.1f} s in place of {:.1f} s", run.seconds, first.seconds);
    return;
  }
}

}  // namespace

void try_workarounds(Explanation& e, const Strings& command, const Captured& first, CaptureOptions options) {
  try_in_turn(e, command, first, std::move(options));
  if (!e.bug_report) return;
  e.bug_report->circumstances.workarounds = e.workarounds;
  try {
    write_report_page(e.report.parent_path(), *e.bug_report);
  } catch (const InputError& error) {
    e.next_steps.push_back(fmt::format("The report lacks what the workarounds did: {}.", error.what()));
  }
}

}  // namespace dnnrepro
