#include "model/plan/backend.hpp"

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

const Backend& Backend::set(const Attribute& name, const std::vector<Backend>& others) const {
  if (others.size() == 1) return set(name, others[0]);
  std::vector<Arg<void*>> handles;
  for (const Backend& other : others) handles.push_back(other.handle_);
  return set_raw(name, NAMED(CUDNN_TYPE_BACKEND_DESCRIPTOR), others.size(),
                 plan_->gather(handle_.text + "_parts", handles));
}

const Backend& Backend::set_number(const Attribute& name, DType type, double value) const {
  if (type == DType::boolean)
    return set_raw(name, NAMED(CUDNN_TYPE_BOOLEAN), 1, plan_->number(DType::i8, value));
  const Tag real = type == DType::f64 ? NAMED(CUDNN_TYPE_DOUBLE) : NAMED(CUDNN_TYPE_FLOAT);
  return set_raw(name, type == DType::i32 ? NAMED(CUDNN_TYPE_INT32) : real, 1, plan_->number(type, value));
}

const Backend& Backend::set_raw(const Attribute& name, const Tag& type, size_t count,
                                const Arg<const void*>& values) const {
  plan_->setup(CUDNN(cudnnBackendSetAttribute)(handle_, name, type, count, values));
  return *this;
}

}  // namespace dnnrepro
