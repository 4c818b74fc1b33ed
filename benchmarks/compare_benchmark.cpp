// Times `dnnrepro compare` on 1,000 nodes, as a whole process that writes all three views.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <string>

#include "base/hash.hpp"
#include "results/report/record.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

constexpr int kNodes = 1000;
constexpr int kSlowNode = 7;

// One real record from the stand-in, with each node's own times and errors. Its cases are repeated under new
// IDs.
void write_fleet(const TempFolder& folder, int gpus, int cases) {
  const StandIn stand_in(R"({"fixed_us": 2000})");
  const Record real =
      parse_record(run_dnnrepro({"run", "--tag", "smoke", "--cudnn", stand_in.folder(), "--json", "-"}).out);
  Record record = real;
  record.results.clear();
  record.environment.gpus.resize(gpus, real.environment.gpus.at(0));
  for (int gpu = 0; gpu < gpus; ++gpu) {
    record.environment.gpus[gpu].index = gpu;
    for (int index = 0; index < cases; ++index) {
      Result& result = record.results.emplace_back(real.results[index % real.results.size()]);
      result.id += fmt::format(":{}", index);
      result.gpu = gpu;
    }
  }
  Json json = record_json(record);
  Random random(1);
  for (int node = 0; node < kNodes; ++node) {
    json["environment"]["host"] = fmt::format("n{}", node);
    for (Json& result : json["results"]) {
      if (result.contains("timing"))
        result["timing"]["median_us"] = (node == kSlowNode ? 4000 : 2000) + 20 * random.fraction();
      for (Json& tensor : result["tensors"])
        tensor["error"] = real_from_json(tensor["limit"]) * (0.1 + 0.1 * random.fraction());
    }
    folder.write(fmt::format("nodes/n{}.json", node), json_text(json));
  }
}

void compare_thousand_nodes(benchmark::State& state, int gpus, int cases) {
  const TempFolder folder;
  write_fleet(folder, gpus, cases);
  Strings arguments{"compare", "--drain",          "--json", folder / "all.json",
                    "--junit", folder / "all.xml", "--html", folder / "all.html"};
  for (const fs::path& file : list_folder(folder / "nodes")) arguments.push_back(file);
  rusage before{};
  getrusage(RUSAGE_CHILDREN, &before);
  while (state.KeepRunning()) {
    if (run_dnnrepro(arguments).out != fmt::format("n{}\n", kSlowNode))
      return state.SkipWithError("the slow node is not the only one to drain");
  }
  rusage after{};
  getrusage(RUSAGE_CHILDREN, &after);
  const auto seconds = [](const rusage& usage) {
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  };
  state.counters["cpu_s"] = seconds(after) - seconds(before);
  state.counters["records_mb"] = static_cast<double>(kNodes * fs::file_size(arguments.back())) / 1e6;
  // The most of any child so far, which is why the smaller fleet comes first.
  state.counters["peak_mb"] = static_cast<double>(after.ru_maxrss) * 1024 / 1e6;
}

BENCHMARK_CAPTURE(compare_thousand_nodes, 8_gpus_24_cases, 8, 24)
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(compare_thousand_nodes, 1_gpu_450_cases, 1, 450)
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace dnnrepro::test
