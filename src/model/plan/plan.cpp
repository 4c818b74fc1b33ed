#include "model/plan/plan.hpp"

#include <array>
#include <cmath>

namespace dnnrepro {

namespace {

std::string stored_bytes(DType type, double value) {
  const Tensor stored(type, Layout({1}));
  stored.set(0, value);
  return {reinterpret_cast<const char*>(stored.memory()), static_cast<size_t>(size_of(type))};
}

}  // namespace

Plan::Plan(const Case& c) : tensors_(tensors_of(c)), offsets_(c.offsets) {
  variable<cudnnHandle_t>("handle");
}

Operand Plan::declare(Variable variable) {
  // Asking for a name again gives the same variable; loop counters may differ.
  const bool is_shared = !variable.name.empty() && !variable.declared_by_step;
  const Variable* same = is_shared ? find_by(variables_, &Variable::name, variable.name) : nullptr;
  const auto number = static_cast<int>(same != nullptr ? same - variables_.data() : std::ssize(variables_));
  Operand operand{.text = variable.name, .variable = number, .address = variable.length > 0};
  if (same == nullptr) variables_.push_back(std::move(variable));
  return operand;
}

Operand Plan::declare_in_step(const std::string& name, size_t length) {
  return declare({name, "", sizeof(RawArgument), length, {}, {}, true});
}

Operand Plan::constant(std::string text, const void* bytes, size_t size) {
  Operand operand = declare({"", "", size, 1, {static_cast<const char*>(bytes), size}});
  operand.text = std::move(text);
  return operand;
}

std::string Plan::list_text(std::string_view type, const Ints& values) {
  if (values.size() > 8 && all_equal(values))
    return fmt::format("std::vector<{}>({}, {}).data()", type, values.size(), values[0]);
  return fmt::format("std::vector{}{{{}}}.data()", type == "int" ? "" : fmt::format("<{}>", type),
                     join(values));
}

Arg<void*> Plan::scalar(const std::string& name, DType type, double value) {
  if (!named_.contains(name)) {
    const std::string bytes = stored_bytes(type, value);
    named_[name] =
        Var<double>(declare({name, cpp_type_name(type), bytes.size(), 0, bytes, cpp_real(value)})).address();
  }
  return Arg<void*>(named_[name]);
}

Arg<const void*> Plan::number(DType type, double value) {
  const std::string bytes = stored_bytes(type, value);
  const std::string text = fmt::format("std::vector<{}>(1, {}).data()", cpp_type_name(type), cpp_real(value));
  return Arg<const void*>(constant(text, bytes.data(), bytes.size()));
}

Array<void*> Plan::gather(const std::string& name, const std::vector<Arg<void*>>& pointers) {
  const Operand array = declare_in_step(name, pointers.size());
  add({Gather{array.variable, {pointers.begin(), pointers.end()}}});
  return Array<void*>(array);
}

void Plan::create(CallStep call, CallStep undo) {
  call.undo = std::make_shared<const CallStep>(std::move(undo));
  add({std::move(call)});
}

void Plan::compute(Phase phase, CallStep call) {
  call.phase = phase;
  add({std::move(call)});
}

Var<cudnnTensorDescriptor_t> Plan::tensor_descriptor(const std::string& name, DType type, const Ints& shape,
                                                     const Ints& strides) {
  // A stride that an int cannot hold belongs to a tensor past cuDNN's size limit; clamped,
  // cuDNN still sees that.
  Ints narrow = strides;
  for (int64_t& stride : narrow) stride = std::min<int64_t>(stride, INT32_MAX);
  auto handle = descriptor(name, DESCRIPTOR(Tensor));
  setup(CUDNN(cudnnSetTensorNdDescriptor)(handle, data_type(type), shape.size(), list<int>(shape),
                                          list<int>(narrow)));
  return handle;
}

const TensorSpec& Plan::home_of(const TensorSpec& spec) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the specs are the plan's own
  return spec.overwrites.empty() ? spec : *find_tensor(tensors_, spec.overwrites);
}

bool Plan::is_overwritten(const TensorSpec& spec) const {
  return find_by(tensors_, &TensorSpec::overwrites, spec.name) != nullptr;
}

int64_t Plan::offset_of(const TensorSpec& home) const {
  for (const auto& [name, elements] : offsets_) {
    if (home_of(*find_tensor(tensors_, name)).name == home.name) return elements;
  }
  return 0;
}

Operand Plan::tensor_buffer(const std::string& name, bool on_host) {
  const TensorSpec* spec = find_tensor(tensors_, name);
  if (spec == nullptr) return Arg<void*>(nullptr);
  const std::string& home = home_of(*spec).name;
  if (!named_.contains(home)) {
    named_[home] = declare_in_step(tensor_prefix_ + home);
    add({Allocate{named_[home].variable, Allocate::Content::tensor, {}, on_host, home}});
  }
  return named_[home];
}

Arg<void*> Plan::tensor(const std::string& name) { return Arg<void*>(tensor_buffer(name, false)); }

Arg<const int*> Plan::integer_tensor(const std::string& name, bool on_host) {
  return Arg<const int*>(tensor_buffer(name, on_host));
}

Arg<void*> Plan::buffer(const std::string& name, Allocate::Content content, const Arg<size_t>& bytes) {
  const Operand pointer = declare_in_step(name);
  add({Allocate{pointer.variable, content, bytes}});
  return Arg<void*>(pointer);
}

Arg<void*> Plan::piece(const std::string& name, const Counter& counter, int64_t elements) {
  Operand pointer = named_.at(name);
  pointer.text += fmt::format(" + {} * {}", counter.text, elements);
  pointer.counter = counter.variable;
  pointer.step = elements * size_of(find_tensor(tensors_, name)->type);
  return Arg<void*>(pointer);
}

void Plan::loop(const std::string& counter, const Operand& count, bool search,
                const std::function<void(const Counter&)>& body) {
  const Counter index(declare_in_step(counter));
  std::vector<Step> outer = std::exchange(steps_, {});
  body(index);
  outer.push_back({Loop{index, count, search, std::move(steps_)}});
  steps_ = std::move(outer);
}

void Plan::repeat(const std::string& counter, const Arg<int64_t>& count,
                  const std::function<void(const Counter&)>& body) {
  loop(counter, count, false, body);
}

void Plan::first_that_works(const std::string& counter, const Arg<int64_t>& count,
                            const std::function<void(const Counter&)>& body) {
  loop(counter, count, true, body);
}

Arg<cudnnDataType_t> data_type(DType type) {
  return std::array{NAMED(CUDNN_DATA_FLOAT),   NAMED(CUDNN_DATA_HALF),    NAMED(CUDNN_DATA_BFLOAT16),
                    NAMED(CUDNN_DATA_DOUBLE),  NAMED(CUDNN_DATA_INT32),   NAMED(CUDNN_DATA_INT64),
                    NAMED(CUDNN_DATA_INT8),    NAMED(CUDNN_DATA_BOOLEAN), NAMED(CUDNN_DATA_FP8_E4M3),
                    NAMED(CUDNN_DATA_FP8_E5M2)}
      .at(static_cast<size_t>(type));
}

const char* cpp_type_name(DType type) {
  return std::array{"float",   "__half", "__nv_bfloat16", "double",        "int",
                    "int64_t", "int8_t", "bool",          "__nv_fp8_e4m3", "__nv_fp8_e5m2"}
      .at(static_cast<size_t>(type));
}

std::string cpp_real(double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return value == 0 && std::signbit(value) ? "-0.0"
         : std::abs(value) < 1e9           ? real_text(value)
                                           : fmt::format("{:.17e}", value);
}

}  // namespace dnnrepro
