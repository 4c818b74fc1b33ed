// Shrinking cases whose inputs are files, on a stand-in whose defects depend on the data.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "model/case/load.hpp"
#include "model/case/npy.hpp"
#include "model/case/print.hpp"
#include "results/check/verdict.hpp"
#include "run/runner.hpp"
#include "search/cut.hpp"
#include "search/shrink.hpp"
#include "support/on_stand_in.hpp"

namespace dnnrepro::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A constant of two digits would be -50, so no generated data is below -50 as this is.
constexpr double kBarelyBelow = -50.25;

std::string nan_in(const std::string& output, const std::string& input, const std::string& when = "") {
  return fault("nan", when,
               fmt::format(R"("tensor": "{}", "if_input": {{"tensor": "{}", "below": -50}})", output, input));
}

Reals values_of(const Case& c, const std::string& tensor) { return generate_inputs(c).at(tensor).values(); }

class Slicing : public testing::Test {
 protected:
  // Every input becomes a file.
  void load(const std::string& yaml) {
    c_ = parse_cases(yaml, all_ops()).at(0);
    inputs_ = generate_inputs(c_);
    for (const auto& [name, tensor] : inputs_) {
      if (!is_index(tensor.type())) save(name);
    }
  }

  void plant(const std::string& name, const Ints& at, double value) {
    const Tensor& tensor = inputs_.at(name);
    const Ints strides = dense_strides(tensor.shape());
    tensor.set(std::inner_product(at.begin(), at.end(), strides.begin(), int64_t{0}), value);
    save(name);
  }

  void save(const std::string& name) {
    c_.data[name] = {Data::Kind::file, {}, folder_ / (name + ".npy")};
    write_npy(c_.data[name].path, inputs_.at(name));
  }

  Shrunk shrink_by(const RunCase& run) {
    const RunCase counted_run = [&](const Case& c) {
      probes_with_files_ += tensors_from_files(c).empty() ? 0 : 1;
      return run(c);
    };
    const ShrinkOptions options{.seconds = 500,
                                .confirmations = 1,
                                .on_smaller = [&](const Case& c) { steps_.push_back(c); },
                                .slices = slices_};
    const Result failure = run(c_);
    EXPECT_EQ(failure.observed, Verdict::wrong) << failure.reason;
    Shrunk shrunk = shrink(c_, failure, counted_run, options);
    EXPECT_EQ(run(shrunk.smallest).signature(), failure.signature());
    expect_only_named_files(shrunk);
    return shrunk;
  }

  Shrunk shrink_on(const std::string& settings) {
    const StandIn stand_in(settings);
    Runner runner({.cudnn = stand_in.folder(), .confirm = false, .worker_program = program_path()});
    return shrink_by([&](const Case& c) { return runner.run(c); });
  }

  void expect_only_named_files(const Shrunk& shrunk) const {
    std::set<fs::path> named;
    for (const Case& c : {shrunk.smallest, shrunk.boundary ? shrunk.boundary->passing : shrunk.smallest}) {
      for (const auto& [name, data] : c.data) {
        EXPECT_NE(data.kind, Data::Kind::cycle);
        if (fs::path(data.path).parent_path() == slices_) named.insert(data.path);
      }
    }
    EXPECT_THAT(list_folder(slices_), testing::ElementsAreArray(named));
  }

  // The first smaller case with one sample.
  Case one_sample() const {
    const auto found = std::ranges::find(steps_, 1, [](const Case& c) { return c.integer("batch"); });
    return steps_.at(found - steps_.begin());
  }

  // The first cut for a failure at this element.
  Cut cut_at(const std::string& tensor, const Ints& at, const std::string& size, int64_t most) const {
    const Result failure{.tensors = {{.name = tensor, .problem = "value", .worst = {{.at = at}}}}};
    const std::vector<Size> sizes = sizes_of(c_);
    return cuts_of(c_, failure, sizes.at(std::ranges::find(sizes, size, &Size::name) - sizes.begin()), most)
        .at(0);
  }

  TempFolder folder_;
  fs::path slices_ = folder_.path() / "slices";
  Case c_;
  Tensors inputs_;
  std::vector<Case> steps_;
  int probes_with_files_ = 0;
};

const std::string kAttention = "{op: attention, batch: 3, heads: 4, q_len: 24, kv_len: 20, head_size: 8";

TEST_F(Slicing, KeepsTheOneElementThatGeneratedDataCannotReplace) {
  load(kAttention + ", engine: 0, knobs: {tile_size: 2}}");
  plant("q", {1, 2, 17, 5}, kBarelyBelow);
  const Shrunk shrunk = shrink_on(nan_in("dq", "q"));
  EXPECT_FALSE(steps_.at(0).params.contains("engine"));
  EXPECT_THAT(tensors_from_files(shrunk.smallest), ElementsAre("q"));
  EXPECT_THAT(values_of(shrunk.smallest, "q"), ElementsAre(kBarelyBelow));
  EXPECT_EQ(shrunk.sentence(), "fails with its own data in q, and passes without that");
  EXPECT_LE(shrunk.probes, 25);
}

TEST_F(Slicing, EndsWithGeneratedDataWhereThatFailsToo) {
  load(kAttention + "}");
  plant("q", {2, 1, 3, 0}, -80);
  const Shrunk shrunk = shrink_on(nan_in("dq", "q"));
  EXPECT_THAT(inline_form(shrunk.smallest), HasSubstr("data: {q: {constant: -80}}"));
  EXPECT_THAT(list_folder(slices_), IsEmpty());
}

TEST_F(Slicing, DropsEveryFileAtOnceIfTheDataPlaysNoPart) {
  load(kAttention + "}");
  EXPECT_THAT(shrink_on(fault("nan", "", R"("tensor": "dq")")).smallest.data, IsEmpty());
  EXPECT_EQ(probes_with_files_, 1);
}

TEST_F(Slicing, FindsATriggerThatTheWrongOutputHasNoAxisFor) {
  load(kAttention + ", kv_heads: 2, q_lengths: [24, 9, 3], kv_lengths: [5, 20, 11]}");
  plant("v", {1, 1, 13, 2}, kBarelyBelow);
  const Shrunk shrunk = shrink_on(nan_in("dk", "v"));
  EXPECT_THAT(values_of(shrunk.smallest, "v"), ElementsAre(kBarelyBelow));
  EXPECT_EQ(shrunk.smallest.integer("heads"), 1);
}

TEST_F(Slicing, GroupedHeadsKeepTheirKeys) {
  load("{op: attention, batch: 1, heads: 12, kv_heads: 4, q_len: 2, kv_len: 2, head_size: 8}");
  for (int64_t head = 0; head < 12; ++head) {
    const Cut cut = cut_at("dq", {0, head, 0, 0}, "heads", 1);
    EXPECT_THAT(cut.starts.at("q"), ElementsAre(0, head));
    EXPECT_THAT(cut.starts.at("k"), ElementsAre(0, head / 3));
  }
}

TEST_F(Slicing, AStridedConvolutionsInputStaysInStepWithItsOutput) {
  load("{op: conv, shape: [1, 1, 41], filters: 1, kernel: 5, stride: 2}");
  for (const auto& [tensor, at] : {std::pair{"y", 9}, {"dx", 21}, {"dx", 22}}) {
    const Cut cut = cut_at(tensor, {0, 0, at}, "shape[2]", 11);
    EXPECT_GT(cut.starts.at("dy").at(2), 0);
    EXPECT_EQ(cut.starts.at("x").at(2), 2 * cut.starts.at("dy").at(2));
  }
}

TEST_F(Slicing, CropsAConvolution) {
  load("{op: conv, shape: [5, 4, 12, 12], filters: 6, kernel: 3, padding: 1, layout: nhwc, math: fma}");
  plant("x", {3, 2, 7, 10}, kBarelyBelow);
  EXPECT_THAT(values_of(shrink_on(nan_in("y", "x")).smallest, "x"), ElementsAre(kBarelyBelow));
}

TEST_F(Slicing, CtcsLengthsAndLabelsFollowTheSample) {
  load(
      "{op: ctc, time: 9, batch: 4, classes: 7, label_lengths: [1, 2, 3, 1], input_lengths: [9, 5, 8, 6], "
      "labels: [1, 2, 3, 4, 5, 6, 1]}");
  plant("x", {6, 2, 3}, kBarelyBelow);
  const Shrunk shrunk = shrink_on(nan_in("dx", "x", R"("time": {"from": 9}, "classes": 7)"));
  EXPECT_THAT(one_sample().integers("input_lengths"), ElementsAre(8));
  EXPECT_THAT(one_sample().integers("labels"), ElementsAre(4, 5, 6));
  EXPECT_THAT(values_of(shrunk.smallest, "x"), Contains(kBarelyBelow));
}

TEST_F(Slicing, SeededLabelsFollowTheSampleToo) {
  load("{op: ctc, time: 9, batch: 3, classes: 50, label_lengths: 2}");
  const Reals labels = inputs_.at("labels").values();
  EXPECT_THAT(cut_at("cost", {1}, "batch", 1).smaller.integers("labels"), ElementsAre(labels[2], labels[3]));
}

TEST_F(Slicing, AnRnnsLengthsFollowTheSamplesAndSteps) {
  load(
      "{op: rnn, cell: gru, time: 9, batch: 3, input_size: 2, hidden_size: 2, lengths: [9, 6, 2], layout: "
      "packed}");
  const Case sample = cut_at("y", {4, 1, 0}, "batch", 1).smaller;
  EXPECT_EQ(sample.integer("time"), 6);
  EXPECT_THAT(sample.integers("lengths"), ElementsAre(6));
  EXPECT_THAT(cut_at("y", {5, 1, 0}, "time", 4).smaller.integers("lengths"), ElementsAre(4, 3, 1));
}

// As an attention that fails where every score of a row is far below zero, if its last tile is partly filled.
Result fail_on_low_scores(const Case& c, bool otherwise_slightly_wrong) {
  Result result = result_for(c);
  const Tensors inputs = generate_inputs(c);
  const Reals q = inputs.at("q").values();
  const Reals k = inputs.at("k").values();
  const int64_t size = c.integer("head_size");
  const int64_t keys = c.integer("kv_len");
  for (int64_t row = 0; row * size < std::ssize(q) && keys % 128 == 64 && size % 8 == 0; ++row) {
    double highest = -INFINITY;
    for (int64_t key = 0; key < keys; ++key) {
      const double* own = &k[(row / c.integer("q_len") * keys + key) * size];
      highest = std::max(highest, std::inner_product(own, own + size, &q[row * size], 0.0));
    }
    if (highest * c.real("scale") > -90 || !result.tensors.empty()) continue;
    result.tensors = {{.name = "dq",
                       .problem = "non-finite",
                       .worst = {{.at = coordinates_of(row * size, inputs.at("q").shape()), .value = NAN}}}};
  }
  if (result.tensors.empty() && otherwise_slightly_wrong)
    result.tensors = {{.name = "dq", .problem = "value"}};
  result.observed = result.tensors.empty() ? Verdict::pass : Verdict::wrong;
  return result;
}

class LowScores : public Slicing {
 protected:
  LowScores() {
    load("{op: attention, batch: 2, heads: 4, q_len: 192, kv_len: 192, head_size: 16, engine: 0}");
    const auto sign = [](int64_t i) { return i % 2 == 0 ? 1 : -1; };
    const int64_t head = inputs_.at("k").count() / 8;
    for (int64_t i = 0; i < head; ++i) inputs_.at("k").set(6 * head + i, 6 * sign(i));
    for (int64_t i = 0; i < 16; ++i) plant("q", {1, 2, 100, i}, -4 * sign(i));
    save("k");
  }
};

TEST_F(LowScores, SurviveAsTwoConstantsWithinFewProbes) {
  const Shrunk shrunk = shrink_by([](const Case& c) { return fail_on_low_scores(c, false); });
  EXPECT_THAT(inline_form(shrunk.smallest), HasSubstr("data: {q: {constant: 4}, k: {constant: -6}}"));
  EXPECT_EQ(shrunk.smallest.integer("kv_len"), 64);
  EXPECT_LE(probes_with_files_, 25);
}

TEST_F(LowScores, AreNotTradedForASmallError) {
  const Shrunk shrunk = shrink_by([](const Case& c) { return fail_on_low_scores(c, true); });
  EXPECT_EQ(shrunk.result.tensors.at(0).problem, "non-finite");
}

TEST_F(LowScores, StayAsTheyAreWhereNoSliceCanBeWritten) {
  slices_ = fs::path(folder_.write("a-file", "")) / "slices";
  const Shrunk shrunk = shrink_by([](const Case& c) { return fail_on_low_scores(c, false); });
  EXPECT_FALSE(shrunk.complete);
  EXPECT_EQ(shrunk.smallest.data.at("q"), c_.data.at("q"));
}

TEST_F(Slicing, TheCommandKeepsSlicesOfALargeFileBesideItsOutput) {
  load("{op: softmax, shape: [300, 250]}");
  plant("x", {211, 17}, kBarelyBelow);
  const std::string settings = nan_in("y", "x");
  const std::string file = folder_.write("large.yaml", case_yaml(c_));
  EXPECT_THAT(OnStandIn(settings, {"shrink", file}).err, HasSubstr("only with --out"));
  EXPECT_EQ(OnStandIn(settings, {"shrink", file, "--out", folder_ / "small.yaml"}).status, 0);
  EXPECT_THAT(folder_.read("small.yaml"), HasSubstr("small.yaml.data/x-"));
  const OnStandIn rerun(settings, {"run", folder_ / "small.yaml"});
  EXPECT_THAT(rerun.verdicts(), ElementsAre("wrong"));
  EXPECT_THAT(rerun.result().at("case").at("shape"), testing::Each(1));
}

}  // namespace
}  // namespace dnnrepro::test
