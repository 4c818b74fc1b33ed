// Each planted fault must turn a passing case into a wrong one, through the normal pipeline.
#include <cudnn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

struct Planted {
  std::string name;
  std::string fault;
  std::string workload;
};

void PrintTo(const Planted& planted, std::ostream* stream) { *stream << planted.name; }

std::vector<Planted> planted_faults() {
  const std::string network =
      "op: rnn, time: 5, batch: 4, input_size: 1024, hidden_size: 64, math: fma, cell: ";
  const std::string small_network = "op: rnn, time: 5, batch: 4, input_size: 400, hidden_size: 8, cell: ";
  const std::map<std::string, std::string> workloads{
      {"ctc", "op: ctc, time: 20, batch: 3, classes: 9, label_lengths: [4, 2, 5]"},
      {"gru", network + "gru"},
      {"lstm", network + "lstm"},
      {"tanh", network + "tanh"},
      {"batchnorm", "op: batchnorm, shape: [16, 8, 6, 6]"},
      {"reduce", "op: reduce, shape: [256, 100], axes: [1]"},
      {"conv", "op: conv, shape: [2, 16, 8, 8], filters: 8, kernel: 3, math: fma"},
      {"softmax", "op: softmax, shape: [16, 8, 3, 3]"},
      {"pool", "op: pool, shape: [4, 8, 9, 9], window: 3, stride: 2, mode: average"},
      {"grid_sample", "op: grid_sample, shape: [2, 4, 6, 6]"},
  };
  std::vector<Planted> all;
  for (const auto& [name, workload] : workloads) {
    for (const std::string dtype : {"f32", "f16", "bf16", "f64"}) {
      if (name == "ctc" && dtype.ends_with("16")) continue;  // cuDNN refuses those
      const bool recurrent = workload.starts_with(network);
      Strings faults{"drop_last", "unwritten_tile", "overrun", "change_input", "corrupt"};
      if (name == "gru" || name == "lstm") faults.emplace_back("swap_gates");
      if (name == "batchnorm") faults.emplace_back("biased_variance");
      if (dtype == "f32") faults.emplace_back("tf32");
      // A network that stores every step in bf16 rounds more than an f16 accumulator does.
      // Nor does an f16 accumulator show in 16-bit outputs whose sums are short.
      const bool long_sums =
          contains(Strings{"batchnorm", "reduce", "conv"}, name) || (recurrent && dtype == "f16");
      if (long_sums || !dtype.ends_with("16")) faults.emplace_back("half_accumulate");
      for (const std::string& fault : faults) {
        // Each imprecise output costs 32 more runs, on exact data.
        const bool is_costly = recurrent && dtype == "f16" && fault == "half_accumulate";
        all.push_back({fmt::format("{}_{}_{}", name, dtype, fault), fault,
                       fmt::format("{{{}, dtype: {}}}", is_costly ? small_network + name : workload, dtype)});
      }
    }
  }
  return all;
}

class PlantedFault : public testing::TestWithParam<Planted> {};

TEST_P(PlantedFault, IsCaught) {
  const Strings command{"run", GetParam().workload, "--no-timing"};
  EXPECT_EQ(OnStandIn("{}", command).verdicts(), Strings{"pass"});
  const OnStandIn faulty(fault(GetParam().fault), command);
  // Parts of a sum may be kept in 16 bits where the sum is. A batch norm's are kept in f32.
  const bool is_legitimate =
      has_text(GetParam().name, "16_half_accumulate") && !has_text(GetParam().name, "batchnorm");
  EXPECT_EQ(faulty.verdicts(), Strings{is_legitimate ? "imprecise" : "wrong"}) << faulty.out;
  EXPECT_EQ(faulty.status, is_legitimate ? 0 : 1);
}

// Each kind of engine has its own limit. An error of the real size passes, and a dozen times that does not.
TEST(SubtlePlantedFault, ASmallErrorIsCaughtUnderEachEnginesLimit) {
  struct Kind {
    const char* workload;
    Ints notes;
    double real_percent;  // as benchmarks/sharpness measured on an H200
  };
  for (const Kind& kind : std::vector<Kind>{
           {"kernel: 3", {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, 4e-2},
           {"kernel: 3", {CUDNN_NUMERICAL_NOTE_FFT}, 2e-5},
           {"kernel: 3", {CUDNN_NUMERICAL_NOTE_WINOGRAD}, 1e-4},
           {"kernel: 5", {CUDNN_NUMERICAL_NOTE_WINOGRAD}, 5e-2},
           {"kernel: 5, dtype: f16", {CUDNN_NUMERICAL_NOTE_WINOGRAD}, 5e-2},
           {"kernel: 3, dtype: bf16", {CUDNN_NUMERICAL_NOTE_WINOGRAD}, 2e-1},
           {"kernel: 3, dtype: f16", {CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION}, 5e-2}}) {
    for (const char* output : {"y", "dx", "dweight"}) {
      const auto verdicts = [&](double error) {
        return OnStandIn(
                   fmt::format(R"({{"engine_notes": [{}], "faults": [{{"do": "scale", "percent": {}}}]}})",
                               join(kind.notes), error),
                   {"run", "--no-timing",
                    fmt::format("{{op: conv, shape: [4, 16, 12, 12], filters: 16, engine: 0, only: {}, {}}}",
                                output, kind.workload)})
            .verdicts();
      };
      SCOPED_TRACE(fmt::format("{} {} {}", kind.workload, kind.notes[0], output));
      EXPECT_EQ(verdicts(kind.real_percent), Strings{"pass"});
      EXPECT_EQ(verdicts(12 * kind.real_percent), Strings{"wrong"});
    }
  }
}

TEST(SubtlePlantedFault, ASmallErrorIsCaughtInEachOp) {
  const std::string network = "op: rnn, time: 20, batch: 8, input_size: 32, hidden_size: 32, ";
  for (const auto& [workload, tensor, percent] : std::vector<std::tuple<std::string, std::string, double>>{
           {"op: reduce, shape: [256, 4096], axes: [1]", "y", 2e-4},
           {"op: batchnorm, shape: [8, 32, 8, 8]", "dx", 3e-4},
           {"op: ctc, time: 40, batch: 8, classes: 20, label_lengths: 8", "dx", 1e-3},
           {network + "cell: lstm", "dx", 0.6},
           {network + "cell: lstm, math: fma", "dweight_hh_l0", 5e-4},
           {network + "cell: relu, dtype: f16", "dx", 1},
           {network + "cell: relu, dtype: f16, layers: 2", "dx", 5}}) {
    const std::string more = fmt::format(R"("tensor": "{}", "percent": {})", tensor, percent);
    EXPECT_EQ(OnStandIn(fault("scale", "", more), {"run", "--no-timing", "{" + workload + "}"}).verdicts(),
              Strings{"wrong"})
        << workload;
  }
}

TEST(SubtlePlantedFault, SwappedGatesAreCaughtWhenEveryWeightIsSupplied) {
  Strings data;
  for (const char* run : {"l0", "l0_reverse", "l1", "l1_reverse"}) {
    for (const char* kind : {"weight_ih", "weight_hh", "bias_ih", "bias_hh"})
      data.push_back(fmt::format("{}_{}: {{normal: [0, 0.5]}}", kind, run));
  }
  const Strings command{"run",
                        "{op: rnn, cell: lstm, dtype: bf16, time: 6, batch: 4, input_size: 16, hidden_size: "
                        "32, layers: 2, bidirectional: true, data: {" +
                            join(data) + "}}"};
  EXPECT_EQ(OnStandIn("{}", command).verdicts(), Strings{"pass"});
  EXPECT_EQ(OnStandIn(fault("swap_gates"), command).verdicts(), Strings{"wrong"});
}

INSTANTIATE_TEST_SUITE_P(Every, PlantedFault, testing::ValuesIn(planted_faults()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace dnnrepro::test
