// Fingerprints and input bytes are the same on every machine and in every release. If a pinned number
// changes, saved records and reported cases change their meaning: fix the code, never the number.
#include <cmath>

#include "base/hash.hpp"
#include "model/case/npy.hpp"
#include "model/loading.hpp"

namespace dnnrepro::test {
namespace {

std::string hash_of_inputs(const Case& c) {
  std::string bytes;
  for (const auto& [name, tensor] : generate_inputs(c))
    bytes.append(reinterpret_cast<const char*>(tensor.memory()),
                 tensor.layout().extent() * size_of(tensor.type()));
  return fmt::format("{:016x}", hash_bytes(bytes));
}

TEST(Pinned, FingerprintsAndInputBytes) {
  const std::vector<std::pair<std::string, std::string>> pins{
      {"{op: ctc, time: 28, batch: 2, classes: 1116, label_lengths: 7, api: device}",
       "22b676f9732a08f3 1962142e02e3d4f6"},
      {"{op: ctc, time: 5, batch: 2, classes: 7, label_lengths: [1, 3], input: probabilities, dtype: f64}",
       "94e9d17d22b3f579 6d0925056517aece"},
      {"{op: rnn, cell: lstm, time: 4, batch: 2, input_size: 3, hidden_size: 5, clip: [-1, 0.1], dtype: f16}",
       "aacc7c481a067b51 cc0fbdfd1181cd5d"},
      {"{op: batchnorm, shape: [3, 4, 5, 6], layout: nhwc, epsilon: 1e-3, dtype: bf16, seed: 7}",
       "2b38ed6880fec073 59d087260a9c8a71"},
      {"{op: reduce, shape: [300, 700], axes: [1], data: {x: {normal: [1, 0.3]}}, offset: {x: 1}}",
       "cbb770531fb7faad 4d242d5500a15f13"},
      {"{op: conv, shape: [2, 4, 6, 5], filters: 6, kernel: [3, 2], groups: 2, dtype: f64}",
       "bf36186e80a576d3 72ad347026af187d"}};
  for (const auto& [text, pinned] : pins) {
    const Case c = load_one(text);
    EXPECT_EQ(fingerprint(c) + " " + hash_of_inputs(c), pinned) << text;
  }
}

TEST(Pinned, TheGeneratorIsSplitMix64) {
  EXPECT_EQ(random_bits(0, 0), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random_bits(0, 1), 0x6e789e6aa1b965f4U);
}

TEST(Fingerprint, IgnoresTextsAndSpelledOutDefaults) {
  const std::string plain = fingerprint(load_one(kSum));
  for (const char* addition : {"id: b", "title: b", "tags: [b]", "expect: BAD_PARAM", "function: sum",
                               "seed: 0", "offset: {x: 0}", "data: {x: {normal: [0, 1]}}"}) {
    EXPECT_EQ(fingerprint(load_one(kSum + addition)), plain) << addition;
  }
  for (const char* addition : {"function: max", "seed: 1", "alpha: 1.0000000000000002", "offset: {x: 1}",
                               "data: {x: {uniform: [0, 1]}}"}) {
    EXPECT_NE(fingerprint(load_one(kSum + addition)), plain) << addition;
  }
}

TEST(Fingerprint, FollowsADataFilesContentAndNotItsName) {
  const TempFolder folder;
  const auto with_file = [&](const std::string& name, double value) {
    folder.write(name, npy_bytes({{32}, Reals(32, value)}, false));
    return fingerprint(load_path(folder.write("a.yaml", kSum + "data: {x: {file: " + name + "}}")).at(0));
  };
  const std::string first = with_file("a.npy", 1);
  EXPECT_EQ(with_file("b.npy", 1), first);
  EXPECT_NE(with_file("a.npy", 2), first);
}

TEST(Inputs, AnElementDependsOnSeedNameAndIndexAlone) {
  const auto start_of = [](const std::string& keys, const std::string& name = "x") {
    Reals values = generate_inputs(load_one("{op: batchnorm, " + keys + "}")).at(name).values();
    values.resize(24);
    return values;
  };
  const Reals small = start_of("shape: [2, 3, 4]");
  EXPECT_EQ(start_of("shape: [500, 7, 30], layout: nhwc"), small);
  EXPECT_NE(start_of("shape: [2, 3, 4], seed: 1"), small);
  EXPECT_NE(start_of("shape: [2, 3, 4]", "dy"), small);
}

TEST(Inputs, NormalDataHasItsMeanAndDeviation) {
  const Case c = load_one("{op: reduce, shape: [100000], axes: [0], data: {x: {normal: [5, 2]}}}");
  double sum = 0;
  double squares = 0;
  for (const double value : generate_inputs(c).at("x").values()) {
    sum += value;
    squares += (value - 5) * (value - 5);
  }
  EXPECT_NEAR(sum / 1e5, 5, 0.03);
  EXPECT_NEAR(std::sqrt(squares / 1e5), 2, 0.02);
}

TEST(Inputs, CtcGetsProbabilitiesAndLabelsThatAreNeverBlank) {
  const Tensors inputs = generate_inputs(
      load_one("{op: ctc, time: 2, batch: 50, classes: 3, label_lengths: 1, input: probabilities}"));
  const Reals x = inputs.at("x").values();
  EXPECT_THAT(x, testing::Each(testing::Gt(0)));
  for (size_t row = 0; row < x.size(); row += 3) EXPECT_NEAR(x[row] + x[row + 1] + x[row + 2], 1, 1e-6);
  const auto [least, most] = std::ranges::minmax(inputs.at("labels").values());
  EXPECT_EQ((Reals{least, most}), (Reals{1, 2}));
}

}  // namespace
}  // namespace dnnrepro::test
