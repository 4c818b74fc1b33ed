// Each planted fault must turn a passing case into a wrong one, through the normal pipeline.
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
  const std::map<std::string, std::string> workloads{
      {"ctc", "op: ctc, time: 20, batch: 3, classes: 9, label_lengths: [4, 2, 5]"},
      {"gru", network + "gru"},
      {"lstm", network + "lstm"},
      {"tanh", network + "tanh"},
      {"batchnorm", "op: batchnorm, shape: [16, 8, 6, 6]"},
      {"reduce", "op: reduce, shape: [256, 100], axes: [1]"},
      {"conv", "op: conv, shape: [2, 16, 8, 8], filters: 8, kernel: 3, math: fma"}};
  std::vector<Planted> all;
  for (const auto& [name, workload] : workloads) {
    for (const std::string dtype : {"f32", "f16", "bf16", "f64"}) {
      if (name == "ctc" && dtype.ends_with("16")) continue;  // cuDNN refuses those
      const bool recurrent = workload.starts_with(network);
      Words faults{"drop_last", "unwritten_tile", "overrun", "change_input", "corrupt"};
      if (name == "gru" || name == "lstm") faults.emplace_back("swap_gates");
      if (name == "batchnorm") faults.emplace_back("biased_variance");
      if (dtype == "f32") faults.emplace_back("tf32");
      // A network that stores every step in bf16 rounds more than an f16 accumulator does.
      if (dtype != "bf16" || !recurrent) faults.emplace_back("half_accumulate");
      for (const std::string& fault : faults)
        all.push_back({fmt::format("{}_{}_{}", name, dtype, fault), fault,
                       fmt::format("{{{}, dtype: {}}}", workload, dtype)});
    }
  }
  return all;
}

class PlantedFault : public testing::TestWithParam<Planted> {};

TEST_P(PlantedFault, IsCaught) {
  const Words command{"run", GetParam().workload, "--no-timing"};
  EXPECT_EQ(OnStandIn("{}", command).verdicts(), Words{"pass"});
  const OnStandIn faulty(fault(GetParam().fault), command);
  EXPECT_EQ(faulty.verdicts(), Words{"wrong"}) << faulty.out;
  EXPECT_EQ(faulty.status, 1);
}

INSTANTIATE_TEST_SUITE_P(Every, PlantedFault, testing::ValuesIn(planted_faults()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace dnnrepro::test
