// `dnnrepro bench` as a Google Benchmark program. A repetition checks a case and reports the timer's median.
#include <benchmark/benchmark.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "base/error.hpp"
#include "cli/shared_flags.hpp"
#include "results/report/record.hpp"
#include "run/worker.hpp"

namespace dnnrepro {
namespace {

void time_case(benchmark::State& state, Runner& runner, const Case& c, Record& record) {
  while (state.KeepRunning()) {
    const Result& result = record.results.emplace_back(runner.run(c));
    if (!result.timing) {
      state.SkipWithError(fmt::format("not timed ({}): {}", name_of(result.verdict), result.reason).c_str());
      return;
    }
    const Timing& timing = *result.timing;
    state.SetIterationTime(timing.median_us / 1e6);
    state.SetLabel(join(timing.disturbances, "; "));
    state.counters = {{"forward_us", timing.forward_us},
                      {"backward_us", timing.backward_us},
                      {"first_call_us", timing.first_call_us},
                      {"spread", timing.spread},
                      {"gb_per_s", timing.gb_per_s},
                      {"copy_gb_per_s", timing.copy_gb_per_s},
                      {"tflop_per_s", timing.tflop_per_s},
                      {"workspace_bytes", static_cast<double>(timing.workspace_bytes)}};
    // The statistics of zeros would put NaN in the JSON.
    std::erase_if(state.counters, [](const auto& counter) { return counter.second.value == 0; });
  }
}

void add_context(const Environment& environment, const RunOptions& options) {
  benchmark::AddCustomContext("cudnn", environment.cudnn);
  benchmark::AddCustomContext("driver", environment.driver);
  benchmark::AddCustomContext("l2", options.cold_l2 ? "cold" : "warm");
  for (const Gpu& gpu : environment.gpus) {
    if (gpu.index == options.gpu) benchmark::AddCustomContext("gpu", gpu.name);
  }
  if (environment.stand_in) benchmark::AddCustomContext("stand_in", "these times say nothing about cuDNN");
}

int time_cases(const std::vector<Case>& cases, const RunOptions& options) {
  Runner runner(options);
  Record record;
  record.environment = runner.environment();
  add_context(record.environment, options);
  for (const Case& c : cases) {
    // The prefix keeps Google's tools from pairing the stand-in's times with a GPU's.
    const std::string name = (record.environment.stand_in ? "stand-in/" : "") + c.id;
    benchmark::RegisterBenchmark(name.c_str(),
                                 [&](benchmark::State& state) { time_case(state, runner, c, record); })
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMicrosecond);
  }
  if (benchmark::RunSpecifiedBenchmarks() == 0) return kExitBadInput;
  return record.results.empty() ? kExitFine : record.exit_status();
}

int cases_main(int argc, char** argv) {
  CaseFlags cases;
  MachineFlags machine;
  bool cold_l2 = false;
  CLI::App app("Checks cases, then times the right ones as `dnnrepro bench` does.");
  app.add_option("CASE", cases.names, "as for `dnnrepro bench`; the built-in cases if there is none");
  app.add_option("--tag", cases.tags, "only cases with this tag")->allow_extra_args(false);
  app.add_option("--cudnn", machine.cudnns, "the cuDNN to load")->expected(1);
  app.add_option("--gpu", machine.gpu, "the GPU's index");
  app.add_flag("--cold-l2", cold_l2, "empties the L2 cache before each sample");
  static const std::string help = app.help();
  benchmark::Initialize(&argc, argv, [] {
    std::cout << help << '\n';
    benchmark::PrintDefaultHelp();
  });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitFine : kExitBadInput;
  }
  RunOptions options = machine.options();
  options.timing = TimingMode::careful;
  options.cold_l2 = cold_l2;
  return time_cases(cases.select(), options);
}

}  // namespace
}  // namespace dnnrepro

int main(int argc, char** argv) {
  try {
    dnnrepro::serve_if_worker(argc, argv);
    return dnnrepro::cases_main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "cases_benchmark: " << error.what() << '\n';
    return dnnrepro::kExitBadInput;
  }
}
