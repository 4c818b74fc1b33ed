// For hunt: mostly what cuDNN supports, drawn towards the places where its public reports gather.
#include <algorithm>
#include <cmath>

#include "ops/attention/attention.hpp"

namespace dnnrepro {
namespace {

// exp() of this underflows f32, which ends at about -88.
constexpr double kLowScore = -120;

// Round the edges of the tiles, which are 64 or 128 long.
int64_t draw_length(Random& random) {
  return random.chance(0.4) ? random.between(1, 300)
                            : 64 * random.between(1, 8) + random.pick(Ints{0, 0, -1, 1});
}

int64_t draw_head_size(Random& random) {
  return random.chance(0.6) ? random.pick(Ints{32, 64, 128}) : 8 * random.between(1, 32);
}

void draw_scores(Case& c, Random& random) {
  if (c.params.contains("bias") && random.chance(0.4)) {
    c.data["bias"] = random.chance(0.5) ? Data{Data::Kind::constant, {kLowScore}}
                                        : Data{Data::Kind::cycle, {0, -INFINITY, 1, -INFINITY, -INFINITY}};
  } else if (random.chance(0.2)) {
    const double key =
        std::round(kLowScore / (c.real("scale") * static_cast<double>(c.integer("head_size"))));
    c.data["q"] = {Data::Kind::normal, {1, 0.1}};
    c.data["k"] = {Data::Kind::normal, {key, 0.5}};
  }
}

// The tensors differ in the order of their axes, and the rows of q have gaps between them.
Tree draw_odd_layout(const Case& c, Random& random) {
  const int64_t row = c.integer("head_size") + 8 * random.between(1, 3);
  const int64_t head = row * c.integer("q_len");
  std::string text = fmt::format("{{q: [{}, {}, {}, 1]", head * c.integer("heads"), head, row);
  for (const char* tensor : {"k", "v", "y"})
    text += fmt::format(", {}: {}", tensor, random.chance(0.5) ? "bshd" : "bhsd");
  return Tree::parse(text + "}");
}

void change_if_set(Case& c, const char* name, const Value& value) {
  if (c.params.contains(name)) c.params[name] = value;
}

// Most kernels take powers of 2. A small pool makes samples share pages, as a common prefix does.
void draw_pages(Case& c, Random& random) {
  c.params["page_size"] = int64_t{1} << random.between(random.chance(0.1) ? 0 : 3, 7);
  if (random.chance(0.5)) return;
  const int64_t pages = random.between(1, 40);
  PageTable table(c.integer("batch"), Ints((c.integer("kv_len") - 1) / c.integer("page_size") + 1));
  for (Ints& row : table) std::ranges::generate(row, [&] { return random.between(0, pages - 1); });
  c.params["pages"] = pages;
  c.params["page_table"] = page_tables_value(table, table);
}

// Hopper's backward kernel takes only heads of 128.
void draw_fp8(Case& c, Random& random) {
  c.params["dtype"] = random.pick(Strings{"fp8_e4m3", "fp8_e4m3", "fp8_e5m2"});
  c.params["head_size"] = c.is("pass", "backward") ? 128 : 16 * random.pick(Ints{2, 4, 4, 6, 8, 8, 16});
  c.params["e5m2_gradients"] = random.chance(0.5);
  for (const char* name : {"v_head_size", "bias", "dropout", "scale"}) c.params.erase(name);
}

// What servers add. Each rules out other options, so most cases have none.
void draw_serving_options(Case& c, Random& random) {
  for (const char* name : {"page_size", "pages", "block_mask", "plan_sizes"}) c.params.erase(name);
  if (random.chance(0.5)) c.params.erase("sink");
  if (random.chance(0.15)) draw_fp8(c, random);
  if (!random.chance(0.2)) return;
  const int64_t option = random.between(0, 3);
  if (option < 2) draw_pages(c, random);
  if (option == 2) c.params["block_mask"] = true;
  if (option == 3) c.params["plan_sizes"] = Ints{4, 1024, 1024};  // above any that are drawn
  if (option > 0) c.params["form"] = std::string("unified");
  c.params["pass"] = random.pick(Strings{"forward", "inference"});
  for (const char* name : {"bias", "dropout"}) c.params.erase(name);
}

// A single query stays one, since it has kernels of its own.
void draw_lengths(Case& c, Random& random) {
  const int64_t q_len = c.integer("q_len") == 1 ? 1 : draw_length(random);
  const int64_t kv_len = q_len > 1 && random.chance(0.5) ? q_len : draw_length(random);
  c.params["q_len"] = q_len;
  c.params["kv_len"] = kv_len;
  change_if_set(c, "window", draw_length(random));
  for (const auto& [name, most] : {std::pair{"q_lengths", q_len}, {"kv_lengths", kv_len}}) {
    Ints lengths(c.integer("batch"));
    std::ranges::generate(lengths, [&, top = most] {
      return random.chance(0.3) ? top : random.between(random.chance(0.1) ? 0 : 1, top);
    });
    change_if_set(c, name, lengths);
  }
}

}  // namespace

void AttentionOp::redraw(Case& c, Random& random) const {
  const int64_t batch = random.between(1, 3);
  const int64_t heads = random.pick(Ints{1, 2, 3, 4, 6});
  c.params["batch"] = batch;
  c.params["heads"] = heads;
  c.params["q_len"] = int64_t{random.chance(0.1) ? 1 : 2};
  draw_lengths(c, random);
  c.params["head_size"] = draw_head_size(random);
  c.params["dtype"] = random.pick(Strings{"bf16", "f16"});
  change_if_set(c, "v_head_size", draw_head_size(random));
  change_if_set(c, "bias",
                Ints{random.chance(0.5) ? 1 : batch, random.chance(0.5) ? 1 : heads,
                     random.chance(0.2) ? 1 : c.integer("q_len"), c.integer("kv_len")});
  change_if_set(c, "dropout", static_cast<double>(random.between(1, 8)) / 16);
  change_if_set(c, "scale", random.pick(Reals{1, 0.5, 0.01, 0.1}));
  if (random.chance(0.3)) c.params["layout"] = std::string("bshd");
  if (random.chance(0.3)) c.params["mask"] = std::string("causal");
  if (random.chance(0.5)) c.params.erase("ragged");
  draw_serving_options(c, random);
  if (!c.params.contains("ragged") && !c.params.contains("page_size") && random.chance(0.1))
    c.params["layout"] = draw_odd_layout(c, random);
  // Mostly what frameworks build: where a cuDNN lacks the newer nodes, those cases are skipped.
  if (c.is("form", "unified") && random.chance(0.8)) c.params.erase("softmax_nodes");
  if (random.chance(0.8)) c.params.erase("engine");
  if (!c.integers("engine").empty()) c.params["engine"] = random.between(0, 10);
  draw_scores(c, random);
}

bool AttentionOp::vary(Case& c, Random& random) const {
  draw_lengths(c, random);
  if (std::holds_alternative<Tree>(c.value("layout"))) c.params["layout"] = draw_odd_layout(c, random);
  draw_scores(c, random);
  return true;
}

}  // namespace dnnrepro
