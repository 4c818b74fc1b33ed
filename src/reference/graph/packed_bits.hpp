#pragma once

// cuDNN keeps booleans in memory eight to a byte, from the lowest bit up. A case holds those bytes, as a list
// of i8.
#include "reference/graph/graph.hpp"
#include "reference/numeric/expected.hpp"

namespace dnnrepro {

inline bool is_packed(const GraphTensor& tensor) {
  return tensor.type == DType::boolean && tensor.in_memory();
}

// How a case holds one of a graph's inputs or outputs, whether it is packed or not.
DType stored_type(const GraphTensor& tensor);
Layout stored_layout(const Graph& graph, const GraphTensor& tensor);

Tensor unpacked(const Tensor& bytes, const Layout& bits);
// Any bit is right where rounding could tip its test, and in the gaps of the layout.
Expected packed(const Expected& booleans, const Layout& bits);

}  // namespace dnnrepro
