// The references against PyTorch's float64 results; see tests/reference/golden/generate.py.
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/case/read_case.hpp"
#include "reference/graph/node_kind.hpp"
#include "reference/nodes/pointwise.hpp"
#include "reference/outputs.hpp"
#include "support/support.hpp"

namespace dnnrepro::test {
namespace {

// The files hold 13 digits.
constexpr double kGoldenTolerance = 1e-11;

Json goldens_of(const std::string& op) {
  return Json::parse(read_file(source_folder() / "tests/reference/golden" / (op + ".json"), 1 << 20))
      .at("goldens");
}

void load_golden(const Tensor& tensor, const Json& values) {
  ASSERT_EQ(std::ssize(values), tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (!values[i].is_null()) tensor.set(i, real_from_json(values[i]));
  }
}

Tensors golden_tensors(const Case& c, const Json& golden, TensorSpec::Role role) {
  const Json& stored = golden.at(role == TensorSpec::Role::input ? "inputs" : "outputs");
  Tensors tensors = role == TensorSpec::Role::input ? generate_inputs(c) : Tensors();
  for (const TensorSpec& spec : tensors_of(c)) {
    if (spec.role != role || (spec.is_input() && spec.type == DType::i32)) continue;  // those are in the case
    load_golden(tensors.try_emplace(spec.name, spec.type, spec.layout).first->second, stored.at(spec.name));
  }
  return tensors;
}

void expect_output(const Computed& output, const Json& golden, const Tensors& outputs) {
  for (int64_t i = 0; i < std::ssize(golden); ++i) {
    if (golden[i].is_null()) {
      ASSERT_TRUE(!output.has_value(i) || output.values[i] == 0) << "padding at " << i;
      continue;
    }
    const double wanted = real_from_json(golden[i]);
    if (output.noise[i] == Expected::kInvariant) {
      ASSERT_TRUE(output.holds(i, wanted, outputs)) << "at " << i;
      ASSERT_FALSE(output.holds(i, 1e6, outputs)) << "at " << i;
    } else if (std::isnan(wanted)) {
      ASSERT_TRUE(std::isnan(output.values[i])) << "at " << i;
    } else {
      ASSERT_TRUE(output.has_value(i)) << "would go unchecked at " << i;
      ASSERT_NEAR(output.values[i], wanted, kGoldenTolerance * (1 + std::abs(wanted))) << "at " << i;
    }
  }
}

void expect_golden(const Json& golden, const std::string& dtype, const Readbacks* facts) {
  Json description = golden.at("case");
  description["dtype"] = dtype;
  const Case c = case_from_json(description, all_ops());
  const Tensors inputs = golden_tensors(c, golden, TensorSpec::Role::input);
  const Tensors stored = golden_tensors(c, golden, TensorSpec::Role::output);
  const auto outputs = compute_outputs(c, inputs, facts);
  EXPECT_EQ(outputs.size(), golden.at("outputs").size()) << c.id;
  for (const auto& [name, output] : outputs) {
    SCOPED_TRACE(fmt::format("{} of {} in {}", name, c.id, dtype));
    expect_output(output, golden.at("outputs").at(name), stored);
  }
}

Strings op_names() {
  Strings names;
  for (const Schema* op : all_ops()) names.push_back(op->name());
  return names;
}

class Golden : public testing::TestWithParam<std::string> {};

TEST_P(Golden, ValuesMatchPyTorch) {
  const Json goldens = goldens_of(GetParam());
  ASSERT_GE(goldens.size(), 10U);
  for (const Json& golden : goldens) expect_golden(golden, "f64", nullptr);
}

// The inputs are exact in every type, so modelling a type's rounding may change the noise alone.
TEST_P(Golden, NoiseModelLeavesTheValuesAlone) {
  const Readbacks facts;
  for (const Json& golden : goldens_of(GetParam())) {
    for (const char* dtype : {"f32", "f16", "bf16", "f64"}) expect_golden(golden, dtype, &facts);
  }
}

TEST(GraphGoldens, HoldEveryPointwiseModeAndReduction) {
  Strings covered;
  for (const Json& golden : goldens_of("graph")) {
    for (const Json& node : golden.at("case").at("nodes"))
      covered.push_back(node.at("op") == "reduce" ? "reduce " + node.value("mode", "sum")
                                                  : node.at("op").get<std::string>());
  }
  for (const std::string& mode : pointwise_modes().words()) EXPECT_TRUE(contains(covered, mode)) << mode;
  for (const std::string& mode : node_kind("reduce").find_setting("mode")->choices->words())
    EXPECT_TRUE(contains(covered, "reduce " + mode)) << mode;
}

INSTANTIATE_TEST_SUITE_P(EveryOp, Golden, testing::ValuesIn(op_names()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace dnnrepro::test
