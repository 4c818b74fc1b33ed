#include "ops/op.hpp"

namespace dnnrepro {

std::vector<Requirement> Op::requirements(const Case& c) const {
  if (c.dtype() == DType::bf16) return {{"bf16", 80, {8, 1, 0}}};
  if (c.dtype() == DType::f16) return {{"f16", 53}};
  return {};
}

double tensor_bytes(const Case& c) {
  double bytes = 0;
  for (const TensorSpec& spec : c.schema->tensors(c)) bytes += static_cast<double>(spec.bytes());
  return bytes;
}

}  // namespace dnnrepro
