#include <numeric>

#include "ops/ctc/ctc.hpp"

namespace dnnrepro {

CtcShape::CtcShape(const Case& c)
    : time(c.integer("time")),
      batch(c.integer("batch")),
      classes(c.integer("classes")),
      label_lengths(c.integers("label_lengths")),
      input_lengths(c.integers("input_lengths")),
      longest_label(std::ranges::max(label_lengths)),
      label_count(label_lengths.size() == 1 ? checked_product(batch, longest_label)
                                            : std::reduce(label_lengths.begin(), label_lengths.end())) {}

CtcOp::CtcOp()
    : Op("ctc", "CTC loss and its gradient; class 0 is the blank", {"backward", "forward"},
         {
             Param::size("time", "time steps"),
             Param::size("batch", "samples"),
             Param::size("classes", "classes, the blank included"),
             Param::integers("label_lengths", "labels in each sample", 0).one_per("batch"),
             Param::integers("input_lengths", "time steps in each sample; by default `time`", 0)
                 .one_per("batch")
                 .at_most("time")
                 .derived_by([](const Case& c) { return c.value("time"); }),
             Param::integers("labels", "every sample's labels in one flat list, each from 1 to classes - 1",
                             1)
                 .naming()
                 .or_words({"seeded"}),
             Param::integer("max_label_length", "what the descriptor is told; by default the longest label",
                            0)
                 .derived_by([](const Case& c) { return std::ranges::max(c.integers("label_lengths")); }),
             Param::choice("algo", "cuDNN's algorithm", words_of(kCtcAlgorithms))
                 .also_spelled({{"non_deterministic", "nondeterministic"}}),
             Param::choice("api", "`host` calls cudnnCTCLoss, and `device` cudnnCTCLoss_v8",
                           {"host", "device"})
                 .also_spelled({{"cpu", "host"}, {"gpu", "device"}}),
             Param::choice("lengths_in",
                           "the memory that holds both length arrays; by default where `api` wants them",
                           {"host", "device"})
                 .also_spelled({{"cpu", "host"}, {"gpu", "device"}})
                 .derived_by([](const Case& c) { return c.value("api"); }),
             Param::choice("input", "what `x` holds", words_of(kCtcInputs)),
             Param::choice("infeasible", "what happens to the gradient of a sample that cannot be aligned",
                           {"zero", "skip"}),
             Param::choice("padding_gradient", "`zero` demands zeros in the rows past a sample's length",
                           {"ignore", "zero"}),
         }) {}

void CtcOp::validate(const Case& c) const {
  const CtcShape s(c);
  if (s.classes == 1 && s.label_count > 0)
    reject_key("classes", "labels need at least 2 classes, since class 0 is the blank");
  if (c.is("labels", "seeded")) return;
  const Ints labels = c.integers("labels");
  if (std::ssize(labels) != s.label_count) {
    reject_key("labels", "has {}, but label_lengths add up to {}", counted(std::ssize(labels), "label"),
               s.label_count);
  }
  for (const int64_t label : labels) {
    if (label >= s.classes)
      reject_key("labels", "{} is out of range: labels go from 1 to {}", label, s.classes - 1);
  }
}

std::vector<TensorSpec> CtcOp::tensors(const Case& c) const {
  const CtcShape s(c);
  const Layout activations({s.time, s.batch, s.classes});
  const Layout per_sample({s.batch});
  const auto classes = static_cast<double>(s.classes);
  std::vector specs{input_spec("x", c.dtype(), activations,
                               c.is("input", "logits") ? Data() : Data{Data::Kind::simplex, {classes}}),
                    input_spec("labels", DType::i32, Layout({s.label_count}),
                               c.is("labels", "seeded") ? Data{Data::Kind::integers, {1, classes - 1}}
                                                        : Data::listed(c.integers("labels"))),
                    input_spec("label_lengths", DType::i32, per_sample, Data::listed(s.label_lengths)),
                    input_spec("input_lengths", DType::i32, per_sample, Data::listed(s.input_lengths)),
                    output_spec("cost", c.dtype(), per_sample)};
  if (c.is("pass", "backward")) specs.push_back(output_spec("dx", c.dtype(), activations));
  return specs;
}

Work CtcOp::work(const Case& c) const {
  const CtcShape s(c);
  const auto rows = static_cast<double>(s.time) * static_cast<double>(s.batch);
  const auto states = static_cast<double>(s.time) * static_cast<double>(2 * s.label_count + s.batch);
  return {0, 20 * rows * static_cast<double>(s.classes) + 100 * states,
          12 * (states + 2 * rows) + 256 * static_cast<double>(s.batch)};
}

std::vector<Requirement> CtcOp::requirements(const Case& c) const {
  std::vector<Requirement> needs = Op::requirements(c);
  // The oldest release in which each was seen to work; no document says when it came.
  if (c.dtype() == DType::f64) needs.push_back({"CTC in f64", 0, {9, 14, 0}});
  if (c.integer("max_label_length") > 255 && c.expect.empty())
    needs.push_back({"a label longer than 255", 0, {9, 14, 0}});
  return needs;
}

bool CtcOp::deterministic(const Case& c, const Readbacks& /*readbacks*/) const {
  return c.is("algo", "deterministic");
}

Misuse CtcOp::misuse(const Case& c) const {
  if (c.word("lengths_in") != c.word("api")) {
    return {fmt::format("{} takes its length arrays in {} memory, and these are in {} memory",
                        c.is("api", "host") ? "cudnnCTCLoss" : "cudnnCTCLoss_v8", c.word("api"),
                        c.word("lengths_in"))};
  }
  if (c.integer("max_label_length") < CtcShape(c).longest_label)
    return {"a label is longer than the descriptor's max_label_length"};
  if (c.is("input", "probabilities") && c.data.contains("x")) {
    const Data& x = c.data.at("x");
    const auto outside = [](double value) { return !(value >= 0 && value <= 1); };
    if (x.kind == Data::Kind::normal || std::ranges::any_of(x.numbers, outside))
      return {"x holds values that are not probabilities"};
  }
  if (Misuse misaligned = Op::misuse(c); misaligned || c.is("pass", "forward")) return misaligned;
  if (c.is("input", "probabilities"))
    return {"given probabilities, the gradient is not promised to be the derivative by them; give logits",
            {"dx"}};
  if (c.is("padding_gradient", "zero") && c.params.contains("input_lengths"))
    return {"nothing promises zeros in the gradient past a sample's length; clear it first", {"dx"}};
  return {};
}

// Seeded labels depend on their place in the list, so they are spelled out.
void CtcOp::drop_first_samples(Case& c, int64_t count) const {
  const TensorSpec spec = *find_tensor(tensors(c), "labels");
  const Tensor all(spec.type, spec.layout);
  fill(all, spec.data, data_key(c.seed(), spec.name));
  const Reals labels = all.values();
  const Ints lengths = c.integers("label_lengths", c.integer("batch"));
  c.params["labels"] =
      Ints(labels.begin() + std::reduce(lengths.begin(), lengths.begin() + count), labels.end());
}

void CtcOp::repair(Case& c) const {
  if (c.integer("classes") == 1 && CtcShape(c).label_count > 0) c.params["classes"] = int64_t{2};
  const CtcShape s(c);
  if (c.is("labels", "seeded")) return;
  Ints labels = c.integers("labels");
  labels.resize(std::min<int64_t>(s.label_count, 1 << 16), 1);
  for (int64_t& label : labels) label = std::max<int64_t>(1, std::min(label, s.classes - 1));
  c.params["labels"] = labels;
}

}  // namespace dnnrepro
