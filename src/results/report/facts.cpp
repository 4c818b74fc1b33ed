#include "results/report/facts.hpp"

#include <fmt/core.h>

#include <set>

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

std::string timing_sentence(const Timing& timing) {
  Strings parts{
      fmt::format("median {}, spread {:.1f}%", human_microseconds(timing.median_us), 100 * timing.spread)};
  const auto add = [&](std::string_view name, double microseconds) {
    if (microseconds > 0) parts.push_back(fmt::format("{} {}", name, human_microseconds(microseconds)));
  };
  if (timing.backward_us > 0) add("forward", timing.forward_us);
  add("backward", timing.backward_us);
  add("first call", timing.first_call_us);
  if (timing.copy_gb_per_s > 0) {
    parts.push_back(
        fmt::format("{:.0f}% of a copy's bandwidth", 100 * timing.gb_per_s / timing.copy_gb_per_s));
  }
  parts.push_back("workspace " + human_bytes(static_cast<double>(timing.workspace_bytes)));
  if (timing.careful) {
    parts.push_back(counted(std::ssize(timing.samples_us), "sample"));
    parts.emplace_back(timing.cold_l2 ? "cold L2" : "warm L2");
  }
  return join(parts);
}

}  // namespace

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
       {"timing", result.timing ? timing_sentence(*result.timing) : ""},
       {"disturbed", result.timing ? join(result.timing->disturbances, "\n") : ""},
       {"notes", join(result.notes, "\n")},
       {"advice", join(result.advice, "\n")},
       {"case", result.inline_case},
       {"rerun", result.rerun}});
}

std::vector<int> gpus_used(const Record& record) {
  std::set<int> gpus;
  for (const Result& result : record.results) gpus.insert(result.gpu);
  return {gpus.begin(), gpus.end()};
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
