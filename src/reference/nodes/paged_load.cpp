#include "reference/nodes/declare.hpp"

namespace dnnrepro {
namespace {

// The output is [batch, heads, length, size]. Keys may come with the last two swapped, ready to be
// multiplied.
bool is_transposed(const GraphTensor& pages, const GraphTensor& out) {
  return out.shape[3] != pages.shape[3] || (out.shape[2] == out.shape[3] && out.strides[2] < out.strides[3]);
}

class PagedLoad : public Computation {
 public:
  explicit PagedLoad(const NodeContext& context)
      : pages_(context.whole(context.node["pages"]).values),
        lengths_(context["lengths"]),
        table_(context["table"]),
        transposed_(is_transposed(context["pages"], context["out"])) {}

  std::vector<Need> needs(const Box& /*box*/) const override { return {}; }

  Tile compute(const Box& box, const std::vector<SharedTile>& /*operands*/, bool noisy) const override {
    Tile out{box.shape, Scratch(box.count(), 0), noisy ? Scratch(box.count(), INFINITY) : Scratch()};
    const Ints& shape = pages_.shape();
    const size_t along = transposed_ ? 3 : 2;  // the axis of the positions
    const size_t across = transposed_ ? 2 : 3;
    const Ints steps = dense_strides(box.shape);
    const Ints positions{box.shape[0], box.shape[1], box.shape[along]};
    Reals features(box.shape[across]);
    for (int64_t i = 0; i < element_count(positions); ++i) {
      const Ints at = coordinates_of(i, positions);
      const int64_t sample = box.first[0] + at[0];
      const int64_t position = box.first[along] + at[2];
      const int64_t entry = position / shape[2];
      if (position >= number(lengths_, sample) || entry >= table_.shape[2]) continue;
      const int64_t page = number(table_, sample * table_.shape[2] + entry);
      if (page < 0 || page >= shape[0]) continue;
      const int64_t head = page * shape[1] + box.first[1] + at[1];
      pages_.read((head * shape[2] + position % shape[2]) * shape[3] + box.first[across], features);
      int64_t place = at[0] * steps[0] + at[1] * steps[1] + at[2] * steps[along];
      for (const double feature : features) {
        out.values[place] = feature;
        if (noisy) out.variances[place] = 0;
        place += steps[across];
      }
    }
    return out;
  }

 private:
  static int64_t number(const GraphTensor& listed, int64_t index) {
    return listed.values.empty() ? 0 : static_cast<int64_t>(listed.values[index % std::ssize(listed.values)]);
  }

  Tensor pages_;
  GraphTensor lengths_;
  GraphTensor table_;
  bool transposed_;
};

class PagedLoadKind : public NodeKind {
 public:
  PagedLoadKind()
      : NodeKind(
            {"paged_load",
             LATER(cudnnBackendDescriptorType_t, CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR, 35),
             std::nullopt,
             {{"pages", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, 1950), "container", ""},
              {"lengths", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC, 1952), "sequence", "",
               DType::i32},
              {"table", kIn, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC, 1953), "pageTable", "",
               DType::i32},
              {"out", kOut, LATER_ATTR(OPERATION_PAGED_CACHE_LOAD_YDESC, 1951), "Y", ""}}}) {}

  DType type(const Graph& graph, const Node& node) const override { return graph[node["pages"]].type; }

  std::string lack(const Graph& graph, const Node& node) const override {
    const GraphTensor& pages = graph[node["pages"]];
    const GraphTensor& table = graph[node["table"]];
    const GraphTensor& out = graph[node["out"]];
    const bool fits =
        pages.shape.size() == 4 && table.shape.size() == 4 && out.shape.size() == 4 &&
        table.shape == Ints{out.shape[0], 1, table.shape[2], 1} && pages.shape[1] == out.shape[1] &&
        pages.shape[3] == out.shape[is_transposed(pages, out) ? 2 : 3] && is_index(table.type) &&
        is_index(graph[node["lengths"]].type) && graph.producer(table.name) == nullptr &&
        graph.producer(pages.name) == nullptr && graph.producer(node["lengths"]) == nullptr;
    return fits ? "" : "whose tensors are not laid out as cudnn-frontend's";
  }

  MadeComputation computation(const NodeContext& context) const override {
    return std::make_unique<PagedLoad>(context);
  }
};

}  // namespace

Kinds paged_load_kinds() { return {std::make_shared<PagedLoadKind>()}; }

}  // namespace dnnrepro
