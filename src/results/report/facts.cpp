#include "results/report/facts.hpp"

#include <fmt/core.h>

namespace dnnrepro {
namespace {

NamedTexts without_empty(NamedTexts facts) {
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string gpu_inventory(const Environment& environment) {
  std::map<std::string, int> counts;
  for (const Gpu& gpu : environment.gpus) ++counts[gpu.name];
  Strings parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return join(parts);
}

}  // namespace

std::string passes_text(const Timing& t) {
  if (t.forward_us <= 0 || t.backward_us <= 0) return {};
  return fmt::format("forward {}, backward {}", human_microseconds(t.forward_us),
                     human_microseconds(t.backward_us));
}

std::string timing_text(const Timing& t) {
  Strings parts{fmt::format("median {}, spread {:.1f}%", human_microseconds(t.median_us), 100 * t.spread),
                passes_text(t)};
  if (t.careful)
    parts[0] += fmt::format(" over {} ({} L2)", counted(std::ssize(t.samples_us), "sample"),
                            t.cold_l2 ? "cold" : "warm");
  if (t.launch_us > 0) parts.push_back("launching " + human_microseconds(t.launch_us));
  if (t.first_call_us > 0) parts.push_back("first call " + human_microseconds(t.first_call_us));
  parts.push_back("workspace " + human_bytes(static_cast<double>(t.workspace_bytes)));
  if (t.copy_gb_per_s > 0 && t.gb_per_s >= t.copy_gb_per_s / 100)
    parts.push_back(
        fmt::format("{:.0f} GB/s is {:.0f}% of a copy's", t.gb_per_s, 100 * t.gb_per_s / t.copy_gb_per_s));
  std::erase(parts, "");
  return join(parts, "; ");
}

NamedTexts environment_facts(const Record& record) {
  const Environment& environment = record.environment;
  NamedTexts facts{{"host", environment.host},
                   {"os", environment.os},
                   {"gpus", gpu_inventory(environment)},
                   {"driver", environment.driver},
                   {"driver_cuda", environment.driver_cuda},
                   {"cudnn", environment.cudnn},
                   {"cudnn_cuda", environment.cudnn_cuda},
                   {"cudnn_folder", environment.cudnn_folder},
                   {"libraries", join(environment.libraries, "\n")},
                   {"other_cudnns", join(environment.other_cudnns, "\n")},
                   {"stand_in", environment.stand_in ? std::string(kStandInWarning) : ""},
                   {"dnnrepro", record.version}};
  for (const auto& [name, value] : environment.variables) facts.emplace_back("$" + name, value);
  return without_empty(std::move(facts));
}

NamedTexts result_facts(const Result& result) {
  const Failure failure = result.failure.value_or(Failure{});
  Strings engines;
  for (const Result& variant : result.variants) {
    engines.emplace_back(
        trim(fmt::format("{}: {} {}", variant.engine, name_of(variant.verdict), variant.reason)));
  }
  return without_empty(
      {{"title", result.title},
       {"observed", result.observed == result.verdict ? "" : name_of(result.observed)},
       {"cause", result.cause},
       {"call", failure.call},
       {"status", failure.status},
       {"message", failure.message},
       {"runs", result.runs > 1 ? fmt::format("{} of {} failed", result.failed_runs, result.runs) : ""},
       {"engine", result.engine},
       {"engines", join(engines, "\n")},
       {"timing", result.timing ? timing_text(*result.timing) : ""},
       {"disturbed", result.timing ? join(result.timing->disturbances, "\n") : ""},
       {"notes", join(result.notes, "\n")},
       {"advice", join(result.advice, "\n")},
       {"case", result.inline_case},
       {"rerun", result.rerun}});
}

bool ran_on_several_gpus(const Record& record) {
  return std::ranges::any_of(record.results,
                             [&](const Result& result) { return result.gpu != record.results[0].gpu; });
}

std::string result_name(const Result& result, bool with_gpu) {
  return with_gpu ? fmt::format("{} (GPU {})", result.id, result.gpu) : result.id;
}

std::string gpus_text(const Ints& gpus) {
  return fmt::format("GPU{} {}", gpus.size() > 1 ? "s" : "", join(gpus));
}

std::string gpu_name(const Record& record, int gpu) {
  for (const Gpu& candidate : record.environment.gpus) {
    if (candidate.index == gpu) return candidate.name;
  }
  return {};
}

}  // namespace dnnrepro
