// Nodes wired at random from the table of kinds are refused, or can be printed, computed and shrunk.
#include "reference/graph/exercise.hpp"
#include "reference/graph/graphs.hpp"

namespace dnnrepro::test {
namespace {

class Wirer {
 public:
  explicit Wirer(uint64_t seed) : random_(seed), shape_(random_.between(1, 4)) {
    for (int64_t& size : shape_) size = random_.between(1, 4);
  }

  std::string file() {
    Strings nodes(random_.between(1, 2));
    for (std::string& text : nodes) text = node(*random_.pick(node_kinds()));
    return graph_file(tensors_, nodes);
  }

 private:
  // Most are like the graph's first shape, so that some nodes accept them.
  std::string description(bool of_lengths) {
    Ints shape = shape_;
    if (random_.chance(0.05)) shape.resize(random_.between(1, 5), 2);
    const double change = random_.pick(Reals{0, 0, 0.3, 1});
    for (int64_t& size : shape) size = random_.chance(change) ? random_.pick(Ints{1, 1, 1, 2, 6}) : size;
    if (of_lengths) std::fill(shape.begin() + 1, shape.end(), 1);
    std::string text = "shape: " + value_text(shape);
    if (random_.chance(0.1)) text += ", dtype: " + random_.pick(dtype_names());
    for (int64_t& stride : shape) stride = random_.pick(Ints{0, 1, 4, 16, 64});
    if (random_.chance(0.1)) text += ", strides: " + value_text(shape);
    return "{" + text + "}";
  }

  std::string tensor_at(const Port& port) {
    if (!port.is_output() && !known_.empty() && random_.chance(0.3)) return random_.pick(known_);
    if (!port.is_output() && random_.chance(0.1)) return "2";
    const std::string name = fmt::format("t{}", names_made_++);
    if (!port.is_output() || random_.chance(0.4))
      tensors_.push_back(
          name + ": " +
          description(contains(Strings{"rows", "depth", "columns", "q_lengths", "kv_lengths"}, port.name)));
    return known_.emplace_back(name);
  }

  std::string value_of(const Setting& setting) {
    if (setting.choices != nullptr) return random_.pick(setting.choices->words());
    if (setting.type == Setting::Type::flag) return random_.chance(0.5) ? "true" : "false";
    return std::to_string(random_.between(0, 3));
  }

  std::string node(const NodeKind& kind) {
    Strings keys{"op: " + (kind.name == "pointwise_backward" ? "gelu_backward" : kind.name)};
    for (const Port& port : kind.ports) {
      if (port.is_required() || random_.chance(0.3)) keys.push_back(port.name + ": " + tensor_at(port));
    }
    for (const Setting& setting : kind.settings) {
      if (setting.fallback ? random_.chance(0.2) : kind.name != "pointwise_backward")
        keys.push_back(setting.name + ": " + value_of(setting));
    }
    return join(keys);
  }

  Random random_;
  Ints shape_;
  Strings tensors_;
  Strings known_;
  int names_made_ = 0;
};

TEST(Wiring, AnyGraphIsRefusedWithItsLineOrWorks) {
  int worked = 0;
  for (int seed = 0; seed < 3000; ++seed) {
    const std::string file = Wirer(seed).file();
    SCOPED_TRACE(file);
    if (const std::string refusal = refusal_of_text(file); refusal != "accepted") {
      ASSERT_THAT(refusal, testing::ContainsRegex("^a.yaml:[0-9]+: "));
      continue;
    }
    const Case c = load_one(file);
    ASSERT_EQ(inline_form(load_one(inline_form(c))), inline_form(c));
    ASSERT_NO_THROW(worked += exercise_graph(c) ? 1 : 0);
  }
  EXPECT_GT(worked, 150);
}

}  // namespace
}  // namespace dnnrepro::test
