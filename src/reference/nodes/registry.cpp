#include "reference/graph/node_kind.hpp"

namespace dnnrepro {

// Each is in the file of its name.
Kinds matmul_kinds();
Kinds pointwise_kinds();
Kinds reduce_kinds();
Kinds reshape_kinds();
Kinds convolution_kinds();
Kinds resample_kinds();
Kinds norm_kinds();
Kinds attention_kinds();
Kinds softmax_kinds();
Kinds band_mask_kinds();
Kinds random_kinds();
Kinds paged_load_kinds();

const Kinds& node_kinds() {
  static const Kinds kinds = [] {
    Kinds all;
    for (const Kinds& some : {matmul_kinds(), pointwise_kinds(), reduce_kinds(), reshape_kinds(),
                              convolution_kinds(), resample_kinds(), norm_kinds(), attention_kinds(),
                              softmax_kinds(), band_mask_kinds(), random_kinds(), paged_load_kinds()})
      append(all, some);
    return all;
  }();
  return kinds;
}

}  // namespace dnnrepro
