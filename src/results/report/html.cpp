// The page of `run` and `bench`.

#include <fmt/core.h>

#include <cmath>

#include "results/report/console.hpp"
#include "results/report/page.hpp"

namespace dnnrepro {
namespace {

Tone tone_of_result(const Result& result, bool strict) {
  if (result.fails_run(strict)) return Tone::bad;
  if (result.verdict == Verdict::skipped) return Tone::quiet;
  return result.verdict == Verdict::pass ? Tone::good : Tone::notable;
}

std::string timing_figures(const Result& result) {
  if (!result.timing) return {};
  return fmt::format("{}, {}", human_microseconds(result.timing->median_us), throughput_text(*result.timing));
}

// A fault that has no size, such as a write past the end, counts as far beyond the limit.
double share_of_limit(const TensorCheck& tensor) {
  return tensor.ok() || tensor.ratio() > 1 ? tensor.ratio() : INFINITY;
}

std::string share_text(const TensorCheck& tensor) {
  const double share = share_of_limit(tensor);
  return std::isfinite(share) ? fmt::format("the error is {:.3g} times its limit", share)
                              : fmt::format("wrong ({})", tensor.problem);
}

}  // namespace

std::string html_page(const Record& record) {
  const Environment& environment = record.environment;
  Page page{
      fmt::format("dnnrepro {}: {} on {}", record.command,
                  environment.stand_in ? "the stand-in" : "cuDNN " + environment.cudnn, environment.host),
      summary_line(record), record.exit_status() != 0};
  if (environment.stand_in) page.warnings.emplace_back(kStandInWarning);
  if (record.interrupted) page.warnings.emplace_back("The run was interrupted, so cases are missing.");
  NamedTexts facts = environment_facts(record);
  facts.emplace_back("started", record.started);
  page.environment_html = facts_html(facts);

  Plot errors{"Error as a share of its limit",
              "Each point is a case's worst tensor. Those to the right of the line are wrong.",
              "error / limit", "", PlotKind::share};
  Plot bandwidth{"Memory throughput", "The shortest calls are bound by launches, not by the GPU.",
                 "median time (us)", "GB/s"};
  Plot arithmetic{"Arithmetic throughput", "Ops that only move memory are left out.", "median time (us)",
                  "TFLOP/s"};
  const bool several_gpus = ran_on_several_gpus(record);
  for (const Result& result : record.results) {
    const std::string key = std::to_string(page.rows.size());
    const std::string name = result_name(result, several_gpus);
    const Tone tone = tone_of_result(result, record.strict);
    page.rows.push_back({key, name_of(result.verdict), tone, name,
                         result.reason.empty() ? result.title : result.reason, timing_figures(result),
                         result_html(result)});
    if (const TensorCheck* worst = result.worst_tensor();
        worst != nullptr && (worst->checked > 0 || !worst->ok())) {
      const std::string label = fmt::format("{}, {}: {}", name, worst->name, share_text(*worst));
      errors.points.push_back({share_of_limit(*worst), 0, label, tone, key, result.op});
    }
    if (!result.timing) continue;
    const Timing& timing = *result.timing;
    const std::string label = fmt::format("{}: {}", name, timing_figures(result));
    if (timing.gb_per_s > 0)
      bandwidth.points.push_back({timing.median_us, timing.gb_per_s, label, tone, key});
    if (timing.tflop_per_s > 0)
      arithmetic.points.push_back({timing.median_us, timing.tflop_per_s, label, tone, key});
  }
  page.plots = {errors, bandwidth, arithmetic};
  return page_html(std::move(page));
}

}  // namespace dnnrepro
