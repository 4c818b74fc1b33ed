// Times the CPU references: the float64 values of every output, as `dnnrepro reference` computes them.
// Arguments other than Google Benchmark's name cases to time instead of the four below.
#include <benchmark/benchmark.h>

#include <iostream>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cli/select.hpp"
#include "ops/op.hpp"
#include "results/check/verdict.hpp"

namespace dnnrepro {
namespace {

Strings default_cases() {
  return {
      "{id: bilstm, op: rnn, cell: lstm, layers: 2, bidirectional: true, time: 40, batch: 32, "
      "input_size: 1024, hidden_size: 512}",
      "{id: batchnorm, op: batchnorm, shape: [32, 64, 112, 112]}",
      "{id: ctc, op: ctc, time: 500, batch: 32, classes: 1116, label_lengths: 50}",
      "{id: sum, op: reduce, shape: [268435456], axes: [0]}",
  };
}

void time_reference(benchmark::State& state, const Case& c, const Tensors& inputs) {
  const std::vector<TensorSpec> specs = tensors_of(c);
  while (state.KeepRunning()) {
    const Reference reference = op_of(c).reference(c, inputs, nullptr);
    for (const TensorSpec& spec : specs) {
      if (spec.is_input()) continue;
      auto values = find_expected(reference, spec.name).values(spec.layout.count());
      benchmark::DoNotOptimize(values);
    }
  }
  state.SetLabel(result_for(c).case_json);  // ratios.py gives PyTorch the same work
}

int reference_main(const Strings& names) {
  const std::vector<Case> cases = select_cases(names.empty() ? default_cases() : names, false);
  benchmark::AddCustomContext("usable_cores", std::to_string(usable_cores()));
  // Repetitions share their inputs, and only one case's are held at a time.
  const Case* loaded = nullptr;
  Tensors inputs;
  for (const Case& c : cases) {
    const auto repetition = [&](benchmark::State& state) {
      if (std::exchange(loaded, &c) != &c) inputs = generate_inputs(c);
      time_reference(state, c, inputs);
    };
    benchmark::RegisterBenchmark(c.id.c_str(), repetition)
        ->UseRealTime()
        ->MeasureProcessCPUTime()
        ->Unit(benchmark::kMillisecond);
  }
  return benchmark::RunSpecifiedBenchmarks() == 0 ? kExitBadInput : kExitFine;
}

}  // namespace
}  // namespace dnnrepro

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv);
    return dnnrepro::reference_main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "reference_benchmark: " << error.what() << '\n';
    return dnnrepro::kExitBadInput;
  }
}
