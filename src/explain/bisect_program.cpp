#include "explain/bisect_program.hpp"

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "explain/evidence/other_cudnn.hpp"
#include "run/controls.hpp"

namespace dnnrepro {
namespace {

// A cuDNN that cannot work on this machine would fail the program too.
BisectStep control_on(const CudnnCopy& copy, RunOptions options) {
  options.cudnn = copy.folder();
  Runner runner(std::move(options));
  const Result control = runner.run(tiny_cases().front());
  const bool unusable = control.blames_environment() || control.observed == Verdict::skipped;
  return {.untestable = unusable ? control.reason : "", .environment = runner.environment()};
}

// Such a refusal would read as the failure that is sought. Empty if there would be none.
std::string why_refused(const std::optional<Framework>& framework, const std::optional<Version>& cudnn) {
  if (!framework || !framework->built_for || !cudnn || !contains(Strings{"PyTorch", "JAX"}, framework->name))
    return {};
  const Version& own = framework->built_for->first;
  if (cudnn->major == own.major && cudnn->minor >= own.minor) return {};
  return fmt::format("{} was built for cuDNN {}, and refuses this one", framework->text(), own.text());
}

// Empty if the program got this cuDNN, and ran far enough to say something about it.
std::string why_void(const Captured& run, const CudnnCopy& copy, const Result& result) {
  if (std::string stray = stray_library_in(run, copy); !stray.empty()) return stray;
  const bool called_cudnn = run.coverage.seen > 0 || run.logged_calls > 0;
  return called_cudnn || is_failure(result.observed) ? "" : "the program made no cuDNN call";
}

Result result_of(const Captured& run) {
  Result result{.observed = Verdict::pass};
  const auto wrong = std::ranges::find_if(run.incidents, [](const Incident& incident) {
    return (incident.kind == Incident::Kind::wrong || incident.kind == Incident::Kind::unclear) &&
           !incident.tentative && !incident.only_imprecise;
  });
  if (wrong != run.incidents.end()) {
    result.observed = Verdict::wrong;
    result.reason =
        wrong->call ? fmt::format("a call of {}: {}", wrong->call->op, wrong->detail) : wrong->detail;
  } else if (run.end.status != 0) {
    result.observed = Verdict::error;
    result.reason = "the program ended with " + describe_exit(run.end.status);
  }
  result.verdict = result.observed;
  return result;
}

}  // namespace

CudnnTrial program_trial(const Strings& command, const std::optional<Framework>& framework,
                         const RunOptions& machine) {
  return [=](const fs::path& folder, const std::optional<Version>& version, int runs) {
    const CudnnCopy copy = chosen_cudnn(fs::absolute(folder));
    BisectStep step = control_on(copy, machine);
    if (step.untestable.empty()) step.untestable = why_refused(framework, version);
    const CaptureOptions options{
        .output_to_stderr = true, .checks = true, .variables = variables_to_load(copy)};
    int done = 0;
    int failed = 0;
    for (; done < runs && step.untestable.empty(); ++done) {
      const Captured run = capture(command, options);
      if (run.ending.interrupted) throw Interrupted{};
      const Result result = result_of(run);
      step.untestable = why_void(run, copy, result);
      if (failed == 0) step.result = result;
      failed += int{is_failure(result.observed)};
    }
    Strings words;
    std::ranges::transform(command, std::back_inserter(words), shell_quote);
    step.result.id = join(words, " ");
    step.result.runs = done;
    step.result.failed_runs = failed;
    return step;
  };
}

}  // namespace dnnrepro
