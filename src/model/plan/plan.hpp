#pragma once

#include <cudnn.h>

#include <array>
#include <functional>
#include <span>
#include <utility>

#include "model/case/schema.hpp"
#include "model/plan/step.hpp"

namespace dnnrepro {

// A cuDNN function's name and signature. Nothing links to it.
template <class Signature>
struct Function;

template <class... Parameters>
struct Function<cudnnStatus_t(Parameters...)> {
  const char* name;

  CallStep operator()(const Arg<Parameters>&... arguments) const { return {name, &invoke, {arguments...}}; }

  static int invoke(void* function, const RawArgument* words) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return reinterpret_cast<int (*)(Parameters...)>(function)(from_raw<Parameters>(words[I])...);
    }
    (std::index_sequence_for<Parameters...>());
  }
};

#define CUDNN(function) \
  ::dnnrepro::Function<decltype(function)> { #function }
#define DESCRIPTOR(kind) \
  "cudnn" #kind "Descriptor_t", CUDNN(cudnnCreate##kind##Descriptor), CUDNN(cudnnDestroy##kind##Descriptor)

// The name of a type that a plan's variable may have.
template <class T>
inline constexpr const char* kTypeName = nullptr;
#define DNNREPRO_TYPE_NAME(type) \
  template <>                    \
  inline constexpr const char* kTypeName<type> = #type
DNNREPRO_TYPE_NAME(void*);
DNNREPRO_TYPE_NAME(int);
DNNREPRO_TYPE_NAME(int64_t);
DNNREPRO_TYPE_NAME(size_t);
DNNREPRO_TYPE_NAME(float);
DNNREPRO_TYPE_NAME(double);
DNNREPRO_TYPE_NAME(cudnnHandle_t);

// Buffers, descriptors and cuDNN calls in order. The worker executes it, the timer repeats its compute calls,
// and the emitter prints it. Ask for buffers after descriptors and sizes, so that a refusal costs no memory.
class Plan {
 public:
  explicit Plan(const Case& c);

  static constexpr int kHandleVariable = 0;
  Var<cudnnHandle_t> handle() const {
    return Var<cudnnHandle_t>({.text = "handle", .variable = kHandleVariable});
  }

  void setup(CallStep call) { add({std::move(call)}); }
  void compute(Phase phase, CallStep call);
  void create(CallStep call, CallStep undo);
  void comment(std::string text) { add({Comment{std::move(text)}}); }

  template <class T>
  Var<T> variable(const std::string& name) {
    static_assert(kTypeName<T> != nullptr, "name the type with DNNREPRO_TYPE_NAME");
    return Var<T>(declare({name, kTypeName<T>, sizeof(T), 0}));  // NOLINT(bugprone-sizeof-expression)
  }
  template <class T>
  Array<T> array(const std::string& name, size_t length) {
    static_assert(kTypeName<T> != nullptr, "name the type with DNNREPRO_TYPE_NAME");
    return Array<T>(declare({name, kTypeName<T>, sizeof(T), length}));  // NOLINT(bugprone-sizeof-expression)
  }
  // A constant array in host memory.
  template <class T>
  Arg<const T*> list(const Ints& values) {
    const std::vector<T> narrow(values.begin(), values.end());
    return Arg<const T*>(constant(list_text(kTypeName<T>, values), narrow.data(), narrow.size() * sizeof(T)));
  }
  // The address of a named constant.
  template <class T>
  Arg<const T*> list(const Arg<T>& named) {
    return Arg<const T*>(constant("std::vector{" + named.text + "}.data()", &named.constant, sizeof(T)));
  }
  // The address of a constant number.
  Arg<const void*> number(DType type, double value);
  Array<void*> gather(const std::string& name, const std::vector<Arg<void*>>& pointers);
  // The address of a host number.
  Arg<void*> scalar(const std::string& name, DType type, double value);

  // One that is destroyed once the plan has run. DESCRIPTOR() gives the last three arguments.
  template <class T>
  Var<T> descriptor(const std::string& name, const char* type, Function<cudnnStatus_t(T*)> make,
                    Function<cudnnStatus_t(T)> destroy) {
    const Var<T> handle(declare({name, type, sizeof(void*), 0}));
    create(make(handle.address()), destroy(handle));
    return handle;
  }
  Var<cudnnTensorDescriptor_t> tensor_descriptor(const std::string& name, DType type, const Ints& shape,
                                                 const Ints& strides);

  // For tensors that a user has named, whose names may be words of C++ or of the emitted program.
  void prefix_tensor_variables() { tensor_prefix_ = "t_"; }
  std::string variable_of(const TensorSpec& home) const { return tensor_prefix_ + home.name; }
  // The buffer of one of the case's tensors, or null if the case has none of that name.
  Arg<void*> tensor(const std::string& name);
  template <class... Names>
  std::array<Arg<void*>, sizeof...(Names)> tensors_named(const Names&... names) {
    return {tensor(names)...};
  }
  Arg<const int*> integer_tensor(const std::string& name, bool on_host);
  Arg<void*> buffer(const std::string& name, Allocate::Content content, const Arg<size_t>& bytes);
  // Piece number `counter` of a tensor's buffer.
  Arg<void*> piece(const std::string& name, const Counter& counter, int64_t elements);
  void copy(const Arg<void*>& to, const Arg<const void*>& from, int64_t bytes) {
    add({Copy{to, from, bytes}});
  }

  void repeat(const std::string& counter, const Arg<int64_t>& count,
              const std::function<void(const Counter&)>& body);
  // For the record only. cuDNN counts all the items that it has, even those that it had no room to write.
  void repeat_up_to(size_t room, const std::string& counter, const Arg<int64_t>& count,
                    const std::function<void(const Counter&)>& body) {
    repeat(counter, count, body);
    std::get<Loop>(steps_.back().action).most_turns = room;
  }
  void first_that_works(const std::string& counter, const Arg<int64_t>& count,
                        const std::function<void(const Counter&)>& body);
  template <class T>
  void pass_over_if_holds(const Array<T>& list, const Arg<int64_t>& length, const Arg<T>& value) {
    add({PassOver{list.variable, length, value}});
  }
  // These three mark the steps that `body` adds.
  void for_the_record(const std::function<void()>& body) {
    for (Step& step : added_by(body)) step.for_the_record = true;
  }
  void for_graph(const std::string& name, const std::function<void()>& body) {
    for (Step& step : added_by(body)) step.graph = name;
  }
  void engine_search(const std::function<EngineSearchSummary()>& body) {
    EngineSearchSummary summary{};
    for (Step& step : added_by([&] { summary = body(); })) step.is_engine_search = true;
    add({summary});
  }
  void observe(const std::string& name, const Operand& value) { add({Observe{name, value}}); }

  const std::vector<Variable>& variables() const { return variables_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<TensorSpec>& tensors() const { return tensors_; }
  // The tensor whose buffer holds this one: itself, or the input that it overwrites.
  const TensorSpec& home_of(const TensorSpec& spec) const;
  bool is_overwritten(const TensorSpec& spec) const;
  int64_t offset_of(const TensorSpec& home) const;  // in elements

 private:
  Operand declare(Variable variable);
  Operand declare_in_step(const std::string& name, size_t length = 0);  // a pointer, several, or a counter
  // The address of some bytes, which a program spells as `text`.
  Operand constant(std::string text, const void* bytes, size_t size);
  static std::string list_text(std::string_view type, const Ints& values);
  Operand tensor_buffer(const std::string& name, bool on_host);
  void loop(const std::string& counter, const Operand& count, bool search,
            const std::function<void(const Counter&)>& body);
  void add(Step step) { steps_.push_back(std::move(step)); }
  std::span<Step> added_by(const std::function<void()>& body) {
    const size_t first = steps_.size();
    body();
    return std::span(steps_).subspan(first);
  }

  std::vector<TensorSpec> tensors_;
  std::map<std::string, int64_t> offsets_;
  std::string tensor_prefix_;
  std::map<std::string, Operand> named_;
  std::vector<Variable> variables_;
  std::vector<Step> steps_;
};

Arg<cudnnDataType_t> data_type(DType type);
const char* cpp_type_name(DType type);
// A literal that reads back as the same double.
std::string cpp_real(double value);

// The pointer for a cuDNN older than `version`, and null from then on.
template <class T>
Arg<T*> only_before(Version version, Arg<T*> pointer) {
  const int number = version.major * (version.major < 9 ? 1000 : 10000) + version.minor * 100 + version.patch;
  pointer.text = fmt::format("cudnnGetVersion() < {} ? {} : nullptr", number, pointer.text);
  pointer.only_before = version;
  return pointer;
}

}  // namespace dnnrepro
