#include "reference/graph/node_kind.hpp"

#include "reference/graph/computation.hpp"

namespace dnnrepro {
namespace {

// By cuDNN's name for it, or by its number.
bool is_called(const Operand& constant, std::string_view name) {
  return constant.text == name || std::to_string(constant.constant) == name ||
         constant.text.ends_with(fmt::format("/* {} */)", name));
}

}  // namespace

std::string Enumeration::word_for(std::string_view name) const {
  for (const auto& [word, operand] : constants) {
    if (is_called(operand, name)) return word;
  }
  return {};
}

DType NodeKind::type(const Graph& /*graph*/, const Node& node) const {
  return node.compute_type() == DType::f64 || node.compute_type() == DType::i32 ? node.compute_type()
                                                                                : DType::f32;
}

MadeComputation NodeKind::computation(const NodeContext& /*context*/) const {
  throw std::logic_error(name + " has no computation");
}

const NodeKind& node_kind(std::string_view name) {
  if (const auto* kind = find_by(node_kinds(), &NodeKind::name, name)) return **kind;
  throw std::logic_error("no kind of node is called " + std::string(name));
}

const NodeKind* find_node_kind(std::string_view descriptor, std::string_view pointwise_mode) {
  for (const auto& kind : node_kinds()) {
    if (!is_called(kind->descriptor, descriptor)) continue;
    const bool is_backward =
        kind->name == "pointwise" &&
        kind->find_setting("mode")->choices->word_for(pointwise_mode).ends_with("_backward");
    return is_backward ? &node_kind("pointwise_backward") : kind.get();
  }
  return nullptr;
}

const Enumeration& data_types() {
  static const Enumeration types{NAMED(CUDNN_TYPE_DATA_TYPE),
                                 map_each(dtype_names(), [](const std::string& name) {
                                   return std::pair(name, Operand(data_type(dtype_named(name))));
                                 })};
  return types;
}

// Listed by number, since the header marks many of their names as deprecated.
const Strings& knob_names() {
  static const Strings names = split(
      "split_k swizzle tile_size use_tex edge kblock ldga ldgb chunk_k split_h wino_tile multiply "
      "split_k_buf tilek stages reduction_mode cta_split_k_mode split_k_slc idx_mode sliced split_rs "
      "singlebuffer ldgc specfilt kernel_cfg workspace tile_cga tile_cga_m tile_cga_n block_size occupancy "
      "array_size_per_thread num_c_per_block split_cols tile_rows tile_cols load_size cta_count stream_k "
      "split_p_slc tile_m tile_n warp_spec_cfg swap_ab input_tma_enable output_tma_enable "
      "full_precision_math",
      ' ');
  return names;
}

}  // namespace dnnrepro
