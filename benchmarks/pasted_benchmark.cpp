// Times `doctor --from` on the largest text that it takes: a training log, and texts made to be slow.
#include <benchmark/benchmark.h>

#include "doctor/pasted/pasted.hpp"
#include "doctor/views.hpp"

namespace dnnrepro::test {
namespace {

// It ends every text, so that all the readers and rules run.
constexpr std::string_view kFailure =
    "\ntorch 2.9.0+cu128 on an A100, in F.conv3d(input\nRuntimeError: cuDNN error: "
    "CUDNN_STATUS_EXECUTION_FAILED\n";

void examine_mebibyte(benchmark::State& state, std::string_view piece) {
  std::string text;
  for (int count = 0; text.size() + piece.size() + kFailure.size() + 20 <= kMostPastedBytes; ++count) {
    std::string word = std::to_string(count);
    for (char& letter : word) letter += 'a' - '0';
    text += replace_all(replace_all(std::string(piece), "<number>", std::to_string(count)), "<word>", word);
  }
  text += kFailure;
  while (state.KeepRunning()) benchmark::DoNotOptimize(examination_text(examine_text(text)));
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}

[[maybe_unused]] const bool kRegistered = [] {
  const std::pair<const char*, const char*> texts[] = {
      {"training_log",
       "[rank3]: 2026-01-01 10:00:00,123 INFO epoch 4 step <number>/9000 loss 0.4312 lr 3.0e-4 on cuda:3, "
       "412.5 "
       "img/s\n"
       "  File \"/opt/env/lib/python3.12/site-packages/torch/nn/modules/module.py\", line 1787, in "
       "_call_impl\n"},
      {"no_line_repeats",
       "[rank3]: INFO loaded the shard <word> of the training set on cuda:3, at 412.5 img/s\n"},
      {"names_and_versions", "cuda cudnn torch 2.1 driver 5 rtx 30 "},
      {"statuses", "error cudnn_status_bad_param "},
      {"near_misses", "could not load library libcudnn errorerrorerror assertion "},
      {"load_failures", "was not found\n"},
      {"missing_libraries", "<word> libcudnn.so.9 was not found\n"},
      {"digits", "1.1.1 11 1111111 "},
      {"one_letter", "c"},
      {"short_lines", "a\n"},
      {"clauses", "(fine) "}};
  for (const auto& [name, piece] : texts)
    benchmark::RegisterBenchmark(name, examine_mebibyte, piece)->Unit(benchmark::kMillisecond)->UseRealTime();
  return true;
}();

}  // namespace
}  // namespace dnnrepro::test
