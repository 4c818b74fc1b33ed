#include "ops/op.hpp"

#include "model/plan/plan.hpp"

namespace dnnrepro {

std::vector<Requirement> Op::requirements(const Case& c) const {
  if (c.dtype() == DType::bf16) return {{"bf16", 80, {8, 1, 0}}};
  if (c.dtype() == DType::f16) return {{"f16", 53}};
  return {};
}

Strings Op::join_calls(Case& c, const JoinedCalls& calls) const {
  c.params.emplace("pass", std::string(calls.parts == Strings{"forward"} ? "forward" : "backward"));
  return {};
}

std::string Op::layer(const Case& c) const {
  std::string text(name_of(c.dtype()));
  for (const TensorSpec& spec : tensors(c)) {
    if (has_text(spec.name, "weight") || spec.name == "scale") text += ";" + join(spec.layout.shape());
  }
  return text;
}

Plan plan_of(const Case& c) {
  Plan plan(c);
  op_of(c).plan(c, plan);
  return plan;
}

std::vector<TensorSpec> ImageParams::x_and_y(const Layout& x, const Layout& y) const {
  if (!backward) return {input_spec("x", dtype, x), output_spec("y", dtype, y)};
  return {input_spec("x", dtype, x), input_spec("dy", dtype, y), output_spec("y", dtype, y),
          output_spec("dx", dtype, x)};
}

double tensor_bytes(const Case& c) {
  double bytes = 0;
  for (const TensorSpec& spec : c.schema->tensors(c)) bytes += static_cast<double>(spec.bytes());
  return bytes;
}

// The rule is in the release notes of cuDNN 7.6.0, under "Known Issues".
Misuse Op::misuse(const Case& c) const {
  for (const TensorSpec& spec : c.offsets.empty() ? std::vector<TensorSpec>() : tensors(c)) {
    if (c.offsets.contains(spec.name) && c.offsets.at(spec.name) * size_of(spec.type) % 4 != 0)
      return {fmt::format("every pointer must be aligned to 4 bytes, and that of {} is not", spec.name)};
  }
  return {};
}

Strings Op::main_outputs(const Case& c) const {
  Strings gradients = output_names(c);
  std::erase_if(gradients, [](const std::string& name) { return !name.starts_with('d'); });
  return gradients.empty() ? output_names(c) : gradients;
}

}  // namespace dnnrepro
