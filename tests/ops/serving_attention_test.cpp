// Pages, sinks, block masks and fp8, against a formula that shares nothing with the graphs.
#include <gmock/gmock.h>

#include "ops/attention/attention.hpp"
#include "ops/graph_reading.hpp"
#include "ops/helpers.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

std::string serving(const std::string& keys) {
  return "{op: attention, batch: 2, heads: 2, head_size: 16, " + keys + "}";
}

Case case_of(const std::string& yaml) { return parse_cases(yaml, all_ops()).at(0); }

Reals values_of(const Case& c, const Tensors& inputs, const std::string& output) {
  const int64_t count = find_tensor(tensors_of(c), output)->layout.count();
  const Untouched<double> values =
      find_expected(op_of(c).reference(c, inputs, nullptr), output).values(count);
  return {values.data(), values.data() + count};
}

// One element at a time. It knows no band, so the cases have none.
class Formula {
 public:
  Formula(const Case& c, Tensors inputs) : a_(c), inputs_(std::move(inputs)) {}

  double y(int64_t sample, int64_t head, int64_t query, int64_t feature) const {
    double total = a_.sink ? std::exp(at("sink", {0, head, 0, 0})) : 0;
    double sum = 0;
    for (int64_t key = 0; key < (a_.padded() ? a_.kv_lengths[sample] : a_.kv_len); ++key) {
      if (a_.block_mask && (static_cast<int>(at("block_mask", {sample, head, query / 128, key / 1024})) &
                            1 << key / 128 % 8) == 0)
        continue;
      double score = 0;
      for (int64_t i = 0; i < a_.head_size; ++i)
        score += at("q", {sample, head, query, i}) * cached("k", {sample, head, key, i});
      const double weight = std::exp(score * a_.scale * factor("q_descale") * factor("k_descale"));
      total += weight;
      sum += weight * cached("v", {sample, head, key, feature});
    }
    return sum / total * factor("v_descale");
  }

  // Of y times dy, without the padding.
  double loss() const {
    double sum = 0;
    const Tensor& dy = inputs_.at("dy");
    for (int64_t i = 0; i < dy.count(); ++i) {
      const Ints place = coordinates_of(i, dy.shape());
      if (!a_.padded() || place[2] < a_.q_lengths[place[0]])
        sum += dy.at(i) * y(place[0], place[1], place[2], place[3]);
    }
    return sum * factor("dy_descale");
  }

  double factor(const std::string& name) const { return inputs_.contains(name) ? inputs_.at(name).at(0) : 1; }

 private:
  double at(const std::string& name, const Ints& place) const {
    const Ints& shape = inputs_.at(name).shape();
    return inputs_.at(name).at(((place[0] * shape[1] + place[1]) * shape[2] + place[2]) * shape[3] +
                               place[3]);
  }

  double cached(const std::string& name, const Ints& place) const {
    if (!a_.paged()) return at(name, place);
    const auto page = static_cast<int64_t>(at(name + "_table", {place[0], 0, place[2] / a_.page_size, 0}));
    return at(name, {page, place[1], place[2] % a_.page_size, place[3]});
  }

  Attention a_;
  Tensors inputs_;
};

TEST(ServingAttention, EachFormFollowsTheFormula) {
  for (const std::string keys :
       {"q_len: 3, kv_len: 11, kv_lengths: [11, 6], page_size: 4, pages: 9",
        "q_len: 3, kv_len: 11, kv_lengths: [11, 6], page_size: 4, form: unified, layout: bshd",
        "q_len: 3, kv_len: 16, page_size: 8, page_table: {k: [[3, 0], [3, 1]], v: [[2, 1], [0, 0]]}",
        "q_len: 3, kv_len: 5, sink: true", "q_len: 3, kv_len: 5, sink: true, form: unified",
        "q_len: 129, kv_len: 1030, block_mask: true, form: unified", "q_len: 3, kv_len: 5, dtype: fp8_e4m3",
        "q_len: 3, kv_len: 5, dtype: fp8_e5m2, form: unified, sink: true, page_size: 2"}) {
    const Case c = case_of(serving(keys + ", pass: inference"));
    const Tensors inputs = generate_inputs(c);
    const Formula formula(c, inputs);
    const Reals y = values_of(c, inputs, "y");
    for (int64_t i = 0; i < std::ssize(y); i += std::ssize(y) / 40 | 1) {
      const Ints at = coordinates_of(i, {2, 2, c.integer("q_len"), 16});
      ASSERT_NEAR(y[i] / formula.factor("y_scale"), formula.y(at[0], at[1], at[2], at[3]), 1e-6)
          << keys << " at " << i;
    }
  }
}

TEST(ServingAttention, GradientsAreTheFormulasSlopes) {
  for (const std::string keys :
       {"dtype: bf16", "dtype: fp8_e4m3", "dtype: fp8_e4m3, e5m2_gradients: true, q_lengths: [3, 1]"}) {
    const Case c = case_of(serving("q_len: 3, kv_len: 5, sink: true, " + keys));
    const Tensors inputs = generate_inputs(c);
    for (const std::string name : {"sink", "q", "k", "v"}) {
      const auto loss_after = [&](double step) {
        Tensors moved = inputs;
        const Tensor wide(DType::f64, inputs.at(name).layout());
        wide.write(0, inputs.at(name).values());
        wide.set(1, wide.at(1) + step);
        moved.at(name) = wide;
        return Formula(c, moved).loss();
      };
      const Formula formula(c, inputs);
      const double slope = (loss_after(1e-4) - loss_after(-1e-4)) / 2e-4 / formula.factor(name + "_descale");
      EXPECT_NEAR(values_of(c, inputs, "d" + name)[1] / formula.factor("d" + name + "_scale"), slope, 1e-5)
          << name << " with " << keys;
    }
  }
}

Checked after_a_sound_kernel(const std::string& keys) {
  Checked checked(serving("q_len: 24, kv_len: 24, dtype: fp8_e4m3, " + keys));
  checked.compute_from(Tensors(checked.tensors));
  return checked;
}

TEST(ServingAttention, AnAmaxMayFollowAnyConventionAndNoOther) {
  const Checked checked = after_a_sound_kernel("sink: true");
  const auto verdict = [&](const char* amax, double factor) {
    return checked.verdict_with(amax, [&](double value) { return factor * value; });
  };
  ASSERT_LT(checked.tensors.at("s_amax").at(0), 0.9);
  EXPECT_EQ(checked.verdict_with("s_amax", [](double) { return 1.0; }), Verdict::pass);
  EXPECT_EQ(verdict("dp_amax", 4), Verdict::pass);  // without the scale of 1/4
  for (const char* amax : {"s_amax", "y_amax", "dp_amax", "dv_amax"}) {
    for (const double factor : {0.1, 1e4, std::nan("")})
      EXPECT_EQ(verdict(amax, factor), Verdict::wrong) << amax << " times " << factor;
  }
}

TEST(ServingAttention, PaddingMayRaiseAnAmaxAndNeverLowerIt) {
  const Checked checked = after_a_sound_kernel("q_lengths: [24, 7], kv_lengths: [9, 24]");
  for (const char* amax : {"s_amax", "y_amax", "dp_amax", "dv_amax"}) {
    EXPECT_EQ(checked.verdict_with(amax, [](double value) { return 50 * value; }), Verdict::pass) << amax;
    EXPECT_EQ(checked.verdict_with(amax, [](double value) { return value / 10; }), Verdict::wrong) << amax;
  }
}

TEST(ServingAttention, APlantedFaultIsCaughtInEachForm) {
  for (const std::string keys :
       {"page_size: 4, pass: inference", "sink: true", "dtype: fp8_e4m3, form: unified, pass: forward",
        "plan_sizes: [3, 16, 32], mask: causal, page_size: 4, form: unified, pass: forward"}) {
    const Strings command{"run", serving("q_len: 6, kv_len: 10, " + keys), "--no-timing"};
    EXPECT_EQ(OnStandIn(R"({"version": "9.29.0", "capability": 100})", command).verdicts(), Strings{"pass"})
        << keys;
    const std::string faulty =
        R"({"version": "9.29.0", "capability": 100, "faults": [{"do": "scale", "percent": 80, "tensor": "y"}]})";
    EXPECT_EQ(OnStandIn(faulty, command).verdicts(), Strings{"wrong"}) << keys;
  }
}

// A huge score errs by whole units, so the weight that the kernel finds may be many times the reference's.
TEST(ServingAttention, AnUncertainWeightScalesTheErrorOfAGradientThatCancels) {
  const Case c = case_of(
      "{op: attention, batch: 1, heads: 1, q_len: 1, kv_len: 1, head_size: 128, dtype: fp8_e5m2, "
      "data: {q: {normal: [0, 10000]}}}");
  Tensors tensors = generate_inputs(c);
  const Tensor stats(DType::f32, Attention(c).layout_of("stats"));
  stats.set(0, values_of(c, tensors, "stats")[0] + 7);
  tensors.emplace("stats", stats);
  const Readbacks readbacks;
  double value = 1;
  double noise = 0;
  find_expected(op_of(c).reference(c, tensors, &readbacks), "dq").fill(0, {&value, 1}, {&noise, 1});
  EXPECT_EQ(value, 0);
  EXPECT_GT(noise, 0.0017);  // an error that was measured on an H100
}

TEST(ServingAttention, RaggedFp8HasNoBackwardPassOnHopper) {
  const auto verdicts = [](const std::string& pass) {
    return OnStandIn("{}",
                     {"run", serving("dtype: fp8_e4m3, q_len: 8, kv_len: 6, ragged: true, pass: " + pass)})
        .verdicts();
  };
  EXPECT_EQ(verdicts("backward"), Strings{"skipped"});
  EXPECT_EQ(verdicts("forward"), Strings{"pass"});
}

TEST(ServingAttention, ShapesAreNotOverriddenOnHopper) {
  EXPECT_EQ(OnStandIn(R"({"version": "9.29.0"})", {"run", "attention/overridden-shapes"}).verdicts(),
            Strings(2, "skipped"));
}

TEST(ServingAttention, Fp8IsSkippedOnHopperWhereAQuerySeesNoKey) {
  const auto verdict = [](const std::string& keys) {
    return OnStandIn("{}", {"run", serving("dtype: fp8_e4m3, pass: forward, q_len: 8, kv_len: 6, " + keys)})
        .verdicts()
        .at(0);
  };
  for (const char* keys :
       {"kv_lengths: [6, 0]", "mask: causal, window: 2", "mask: causal, window: 4, kv_lengths: [6, 4]"})
    EXPECT_EQ(verdict(keys), "skipped") << keys;
  for (const char* keys : {"kv_lengths: [6, 1]", "mask: causal, window: 3"})
    EXPECT_EQ(verdict(keys), "pass") << keys;
}

// As if a running program had made the call.
CallReading read_live(Graph graph) {
  LoggedGraph logged{.graph = std::move(graph), .memory = [](const Argument::Pointer&, int64_t) {
                       return std::optional<std::string>();
                     }};
  for (const GraphTensor& tensor : logged.graph.tensors) logged.pointers[tensor.name] = {};
  return read_graph_call({}, [&] { return logged; });
}

Graph graph_of(const std::string& keys) {
  const Case c = case_of(serving("q_len: 4, kv_len: 7, pass: forward, " + keys));
  return dynamic_cast<const GraphBasedOp&>(op_of(c)).graphs(c)[0].graph;
}

TEST(ServingAttention, AProgramsPageTableIsItsData) {
  Graph graph = graph_of("page_size: 4, kv_lengths: [7, 2]");
  graph.at("k_table").values = graph.at("v_table").values = {3, 1, 2, -1};
  const CallReading reading = read_live(graph);
  EXPECT_FALSE(reading.params.contains("page_table"));
  EXPECT_EQ(value_text(reading.live.value().params.at("page_table")), "[[3, 1], [2, 0]]");
  graph.at("v_table").values[2] = 4;
  EXPECT_THROW(read_live(graph), BrokenContract);
}

TEST(ServingAttention, RaggedTensorsArePaddedOnlyIfTheyHaveGaps) {
  for (const std::string form : {"composite", "unified"}) {
    Graph graph = graph_of("ragged: true, q_lengths: [4, 2], kv_lengths: [3, 7], form: " + form);
    const auto reads_as = [&](const char* op, bool padded) {
      const CallReading reading = read_live(graph);
      EXPECT_EQ(std::tuple(reading.op, reading.live.value().padded, reading.live.value().inexact),
                std::tuple(op, padded, ""))
          << form;
    };
    reads_as("attention", false);
    graph.at("scale").role = GraphTensor::Role::input;  // no parameter stands for a scale in device memory
    graph.at("scale").values.clear();
    reads_as("graph", false);
    graph = graph_of("ragged: true, q_lengths: [4, 2], kv_lengths: [3, 7], form: " + form);
    graph.at("v_offsets").values = {0, 128, 352};
    reads_as("graph", true);
  }
}

TEST(ServingAttention, ScalesNeedNoAlignmentAndMustUndoEachOther) {
  const auto misuse_of = [](const std::string& keys) {
    const Case c = case_of(serving("q_len: 4, kv_len: 4, dtype: fp8_e4m3, " + keys));
    return op_of(c).misuse(c).text;
  };
  EXPECT_EQ(misuse_of("offset: {q_descale: 1, y_amax: 3}"), "");
  EXPECT_THAT(misuse_of("offset: {q: 4}"), testing::HasSubstr("aligned to 16 bytes"));
  EXPECT_EQ(misuse_of("data: {s_scale: {constant: 2}}"), "s_descale must undo s_scale");
}

TEST(ServingAttention, ASmallerCaseKeepsItsPages) {
  Case c = case_of(
      serving("q_len: 1, kv_len: 6, page_size: 2, page_table: [[5, 0, 3], [1, 4, 2]], pass: inference"));
  op_of(c).drop_first_samples(c, 1);
  c.params["batch"] = int64_t{1};
  c.params["kv_len"] = int64_t{3};
  c.params["pages"] = int64_t{6};
  op_of(c).repair(c);
  EXPECT_EQ(value_text(c.value("page_table")), "[[1, 4]]");
}

TEST(ServingAttention, IsRefusedWithTheKeyAtFault) {
  for (const auto& [keys, text] : std::vector<std::pair<std::string, std::string>>{
           {"page_size: 4", "page_size: needs `pass: forward`"},
           {"pages: 4", "pages: needs a page_size"},
           {"page_size: 4, page_table: [[0, 1], [2, 4]]", "needs 2 lists of 2 pages, each from 0 to 3"},
           {"page_size: 4, page_table: {k: [[0]]}", "page_table: needs a list of pages"},
           {"block_mask: true, pass: forward", "block_mask: needs `form: unified`"},
           {"e5m2_gradients: true", "e5m2_gradients: needs"},
           {"plan_sizes: [2, 4, 7], form: unified, pass: forward",
            "must be at least batch, q_len and kv_len"}}) {
    const std::string yaml = serving("q_len: 4, kv_len: 8, " + keys);
    EXPECT_THAT([&] { forms_of(yaml); }, testing::ThrowsMessage<InputError>(testing::HasSubstr(text)));
  }
}

}  // namespace
}  // namespace dnnrepro::test
