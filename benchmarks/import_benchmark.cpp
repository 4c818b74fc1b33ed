// Times the import of a 1 GB API log from a file, and reports the process's peak memory.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <cstdio>
#include <memory>

#include "../tests/import/log_writer.hpp"
#include "base/files.hpp"
#include "import/importer.hpp"

namespace dnnrepro::test {
namespace {

// An LSTM step's log is nearly all weight queries.
std::string lstm_step() {
  std::string log;
  for (int i = 0; i < 1000; ++i)
    log += record("cudnnGetRNNWeightParams", group("rnnDesc", lstm_descriptor()));
  for (const char* function : {"cudnnRNNForward", "cudnnRNNBackwardData_v8", "cudnnRNNBackwardWeights_v8"})
    log += lstm_call(function, {40, 31, 17, 5}, pointer("hx"));
  return log;
}

// The slowest kind of log: every record is parsed and folded.
std::string convnet_step() {
  std::string log;
  for (int64_t channels = 8; channels <= 160; channels += 8) {
    const Ints x{32, channels, 28, 28};
    for (const char* output : {"y", "dx", "dweight"})
      log += execution(conv_operation(output, x, {channels, channels, 3, 3}));
    log += batchnorm_forward(x) + batchnorm_backward(x);
  }
  return log;
}

std::string timestamped_lstm_step() {
  return replace_all(lstm_step(), "\n", "\r\n2026-01-01T10:00:00.1234567Z ");
}

double peak_resident_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void import_gigabyte(benchmark::State& state, std::string (*make_step)()) {
  const std::string step = make_step();
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  int64_t bytes = 0;
  for (; bytes < 1'000'000'000; bytes += std::ssize(step)) {
    if (!file || !write_all(fileno(file.get()), step))
      return state.SkipWithError("cannot write 1 GB to a temporary file");
  }
  const std::string path = "/proc/self/fd/" + std::to_string(fileno(file.get()));
  while (state.KeepRunning()) {
    if (import_file(path).cases.empty()) return state.SkipWithError("the log gave no case");
  }
  state.SetBytesProcessed(state.iterations() * bytes);
  state.counters["peak_mb"] = peak_resident_megabytes();
}

BENCHMARK_CAPTURE(import_gigabyte, lstm, lstm_step)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(import_gigabyte, lstm_with_timestamps, timestamped_lstm_step)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(import_gigabyte, compute_calls_only, convnet_step)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace dnnrepro::test
