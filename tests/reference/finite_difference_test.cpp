// Every gradient of every reference against central differences of its own forward values.
#include <gtest/gtest.h>

#include <cmath>

#include "base/hash.hpp"
#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "reference/outputs.hpp"

namespace dnnrepro::test {
namespace {

constexpr double kStep = 1e-6;
constexpr int kShapesPerTest = 40;

// The number whose gradients the backward pass gives: the costs' sum, or each output times its d<output>.
double objective(const Case& c, const Tensors& inputs) {
  double sum = 0;
  for (const auto& [name, output] : compute_outputs(c, inputs)) {
    const auto weights = inputs.find("d" + name);
    if (weights == inputs.end() && name != "cost") continue;
    for (int64_t i = 0; i < std::ssize(output.values); ++i) {
      if (output.has_value(i)) sum += output.values[i] * (name == "cost" ? 1 : weights->second.at(i));
    }
  }
  return sum;
}

Reals moved(Reals values, const Reals& direction, double step) {
  for (size_t i = 0; i < values.size(); ++i) values[i] += step * direction[i];
  return values;
}

// One random direction tests every element of a gradient at once. Returns how many slopes were not zero.
int expect_gradients(const Case& c, Random& random) {
  const Tensors inputs = generate_inputs(c);
  int sloped = 0;
  for (const auto& [name, gradient] : compute_outputs(c, inputs)) {
    if (!name.starts_with('d') || !inputs.contains(name.substr(1))) continue;
    const Tensor& input = inputs.at(name.substr(1));
    const Reals start = input.values();
    Reals direction(start.size());
    double slope = 0;
    double scale = 1;
    for (int64_t i = 0; i < input.count(); ++i) {
      direction[i] = (random.chance(0.5) ? 1 : -1) * (0.5 + random.fraction());
      const double term = gradient.has_value(i) ? gradient.values[i] * direction[i] : 0;
      slope += term;
      scale += std::abs(term);
    }
    const auto objective_at = [&](double step) {
      input.write(0, moved(start, direction, step));
      return objective(c, inputs);
    };
    const double measured = (objective_at(kStep) - objective_at(-kStep)) / (2 * kStep);
    input.write(0, start);
    EXPECT_NEAR(slope, measured, 1e-7 * scale) << name << " of " << inline_form(c);
    sloped += std::abs(measured) > 1e-3 ? 1 : 0;
  }
  return sloped;
}

// `draw` gives a case's keys. Trivial gradients prove nothing, so most shapes must have others.
void expect_gradients_of(const std::function<std::string(Random&)>& draw) {
  int informative = 0;
  for (int seed = 0; seed < kShapesPerTest; ++seed) {
    Random random(seed);
    const std::string text = fmt::format("{{{}, dtype: f64, seed: {}}}", draw(random), seed);
    informative += expect_gradients(parse_cases(text, all_ops()).at(0), random) > 0 ? 1 : 0;
  }
  EXPECT_GE(informative, kShapesPerTest * 3 / 4);
}

Ints draw_list(Random& random, int64_t count, int64_t low, int64_t high) {
  Ints list(count);
  for (int64_t& number : list) number = random.between(low, high);
  return list;
}

// Braced lists are evaluated in order and arguments are not, so each compiler draws the same shapes.
std::string draw_keys(const std::vector<std::pair<std::string, Value>>& keys) {
  Strings pairs;
  for (const auto& [key, value] : keys) pairs.push_back(key + ": " + value_text(value));
  return join(pairs);
}

std::string draw_rnn(Random& random, const std::string& cell, int64_t least_hidden = 1) {
  const int64_t time = random.between(1, 5);
  Ints lengths = draw_list(random, random.between(1, 3), 0, time);
  const std::string layout = random.pick(Strings{"time_major", "batch_major", "packed"});
  lengths[0] = time;
  if (layout == "packed") std::sort(lengths.rbegin(), lengths.rend());
  return draw_keys({{"op", "rnn"},
                    {"cell", cell},
                    {"time", time},
                    {"batch", std::ssize(lengths)},
                    {"lengths", lengths},
                    {"layout", layout},
                    {"input_size", random.between(1, 4)},
                    {"hidden_size", random.between(least_hidden, 5)},
                    {"layers", random.between(1, 3)},
                    {"bidirectional", random.chance(0.5)},
                    {"bias", random.pick(Strings{"double", "none", "input", "recurrent"})},
                    {"omit", random.pick(std::vector<Strings>{{}, {}, {"hx"}, {"dhy"}})}});
}

TEST(FiniteDifferences, Ctc) {
  expect_gradients_of([](Random& random) {
    const int64_t time = random.between(3, 9);
    const int64_t batch = random.between(1, 3);
    return draw_keys({{"op", "ctc"},
                      {"time", time},
                      {"batch", batch},
                      {"classes", random.between(2, 5)},
                      {"label_lengths", draw_list(random, batch, 0, 3)},
                      {"input_lengths", draw_list(random, batch, 2, time)},
                      {"input", random.pick(Strings{"logits", "probabilities"})}});
  });
}

TEST(FiniteDifferences, Gru) {
  expect_gradients_of([](Random& random) { return draw_rnn(random, "gru"); });
}

TEST(FiniteDifferences, Lstm) {
  expect_gradients_of([](Random& random) { return draw_rnn(random, "lstm"); });
}

TEST(FiniteDifferences, TanhCell) {
  expect_gradients_of([](Random& random) { return draw_rnn(random, "tanh"); });
}

TEST(FiniteDifferences, ReluCell) {
  expect_gradients_of([](Random& random) { return draw_rnn(random, "relu"); });
}

TEST(FiniteDifferences, ProjectedLstm) {
  expect_gradients_of([](Random& random) { return draw_rnn(random, "lstm", 3) + ", projection: 2"; });
}

TEST(FiniteDifferences, ClippedLstm) {
  expect_gradients_of([](Random& random) { return draw_rnn(random, "lstm") + ", clip: [-0.3, 0.4]"; });
}

TEST(FiniteDifferences, BatchNorm) {
  expect_gradients_of([](Random& random) {
    Ints shape = draw_list(random, random.between(2, 5), 1, 3);
    shape[0] += 2;
    return draw_keys({{"op", "batchnorm"},
                      {"shape", shape},
                      {"layout", random.pick(Strings{"nchw", "nhwc"})},
                      {"mode", random.pick(Strings{"spatial", "per_activation", "persistent"})},
                      {"fuse", random.pick(Strings{"none", "relu", "add_relu"})},
                      {"epsilon", random.pick(Reals{1e-5, 0.5})}});
  });
}

TEST(FiniteDifferences, Convolution) {
  expect_gradients_of([](Random& random) {
    const int64_t axes = random.between(1, 3);
    const int64_t groups = random.between(1, 3);
    Ints shape = draw_list(random, axes, 5, 7);
    shape.insert(shape.begin(), {random.between(1, 2), groups * random.between(1, 2)});
    return draw_keys({{"op", "conv"},
                      {"shape", shape},
                      {"groups", groups},
                      {"filters", groups * random.between(1, 2)},
                      {"kernel", draw_list(random, axes, 1, 3)},
                      {"stride", draw_list(random, axes, 1, 3)},
                      {"padding", draw_list(random, axes, 0, 2)},
                      {"dilation", draw_list(random, axes, 1, 2)},
                      {"layout", random.pick(Strings{"nchw", "nhwc"})}});
  });
}

// Every query that is not padding sees a key, since a row with none has no value.
std::string draw_attention(Random& random) {
  const int64_t batch = random.between(1, 3);
  const int64_t kv_heads = random.between(1, 2);
  const int64_t heads = kv_heads * random.between(1, 3);
  const int64_t q_len = random.between(1, 4);
  const int64_t kv_len = q_len + random.between(1, 3);
  std::vector<std::pair<std::string, Value>> keys{
      {"op", "attention"},
      {"batch", batch},
      {"heads", heads},
      {"kv_heads", kv_heads},
      {"q_len", q_len},
      {"kv_len", kv_len},
      {"head_size", random.between(1, 4)},
      {"v_head_size", random.between(1, 4)},
      {"mask", random.pick(Strings{"none", "causal", "causal_bottom_right"})},
      {"window", random.pick(Ints{0, 0, 2, 3})},
      {"layout", random.pick(Strings{"bhsd", "bshd"})}};
  if (random.chance(0.4)) {
    keys.insert(keys.end(), {{"q_lengths", draw_list(random, batch, 1, q_len)},
                             {"kv_lengths", draw_list(random, batch, q_len, kv_len)},
                             {"ragged", random.chance(0.5)}});
  } else if (random.chance(0.7)) {
    keys.insert(keys.end(), {{"bias", Ints{random.pick(Ints{1, batch}), random.pick(Ints{1, heads}),
                                           random.pick(Ints{1, q_len}), kv_len}},
                             {"bias_gradient", true}});
  }
  return draw_keys(keys);
}

TEST(FiniteDifferences, Attention) { expect_gradients_of(draw_attention); }

// The reference draws the same mask each time.
TEST(FiniteDifferences, AttentionWithDropout) {
  expect_gradients_of([](Random& random) { return draw_attention(random) + ", dropout: 0.3"; });
}

TEST(FiniteDifferences, Softmax) {
  expect_gradients_of([](Random& random) {
    Ints shape = draw_list(random, random.between(2, 5), 1, 3);
    shape[1] += 1;
    return draw_keys({{"op", "softmax"},
                      {"shape", shape},
                      {"algo", random.pick(Strings{"accurate", "fast", "log"})},
                      {"mode", random.pick(Strings{"channel", "instance"})},
                      {"layout", random.pick(Strings{"nchw", "nhwc"})}});
  });
}

TEST(FiniteDifferences, Pool) {
  expect_gradients_of([](Random& random) {
    const int64_t axes = random.between(2, 3);
    Ints shape = draw_list(random, axes, 4, 6);
    shape.insert(shape.begin(), {random.between(1, 2), random.between(1, 2)});
    return draw_keys({{"op", "pool"},
                      {"shape", shape},
                      {"window", draw_list(random, axes, 2, 4)},
                      {"stride", draw_list(random, axes, 1, 3)},
                      {"padding", draw_list(random, axes, 0, 1)},
                      {"mode", random.pick(Strings{"max", "average", "average_exclude_padding"})},
                      {"layout", random.pick(Strings{"nchw", "nhwc"})}});
  });
}

TEST(FiniteDifferences, GridSample) {
  expect_gradients_of([](Random& random) {
    return draw_keys({{"op", "grid_sample"},
                      {"shape", draw_list(random, 4, 1, 4)},
                      {"output", draw_list(random, 2, 1, 4)},
                      {"layout", random.pick(Strings{"nchw", "nhwc"})}}) +
           ", data: {grid: {uniform: [-1.5, 1.5]}}";
  });
}

}  // namespace
}  // namespace dnnrepro::test
