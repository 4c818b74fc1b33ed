#include <benchmark/benchmark.h>

#include "../tests/import/log_writer.hpp"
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

void import_log(benchmark::State& state, std::string (*make_step)()) {
  const std::string step = make_step();
  Importer importer;
  LogRecordReader reader([&](const LogRecord& next) { importer.take(next); });
  while (state.KeepRunning()) reader.feed(step);
  if (importer.finish().cases.empty()) state.SkipWithError("the log gave no case");
  state.SetBytesProcessed(state.iterations() * std::ssize(step));
}

BENCHMARK_CAPTURE(import_log, lstm, lstm_step);
BENCHMARK_CAPTURE(import_log, lstm_with_timestamps, timestamped_lstm_step);
BENCHMARK_CAPTURE(import_log, compute_calls_only, convnet_step);

}  // namespace
}  // namespace dnnrepro::test
