#include "plan/backend.hpp"

namespace dnnrepro {
namespace {

void create_into(Plan& plan, const Var<void*>& handle, const Backend::Kind& kind) {
  plan.create(CUDNN(cudnnBackendCreateDescriptor)(kind, handle.address()),
              CUDNN(cudnnBackendDestroyDescriptor)(handle));
}

}  // namespace

Backend Backend::create(Plan& plan, const std::string& name, const Kind& kind) {
  const auto handle = plan.variable<void*>(name);
  create_into(plan, handle, kind);
  return {plan, handle};
}

Array<void*> Backend::create_many(Plan& plan, const std::string& name, const Kind& kind, size_t count) {
  auto handles = plan.array<void*>(name, count);
  plan.repeat("k", count, [&](const Counter& k) { create_into(plan, handles[k], kind); });
  return handles;
}

const Backend& Backend::set_scalar(const Attribute& name, DType type, int value) const {
  const auto scalar = plan_->scalar(value == 0   ? "zero"
                                    : value == 1 ? "one"
                                                 : fmt::format("scalar{}", value),
                                    type, value);
  return set_raw(name, type == DType::f64 ? NAMED(CUDNN_TYPE_DOUBLE) : NAMED(CUDNN_TYPE_FLOAT), 1, scalar);
}

const Backend& Backend::set_raw(const Attribute& name, const Tag& type, size_t count,
                                const Arg<const void*>& values) const {
  plan_->setup(CUDNN(cudnnBackendSetAttribute)(handle_, name, type, count, values));
  return *this;
}

}  // namespace dnnrepro
