#pragma once

#include "base/error.hpp"
#include "model/case/case.hpp"

namespace dnnrepro {

// One input or output of a case.
struct TensorSpec {
  enum class Role { input, output };

  std::string name;
  Role role;
  DType type;
  Layout layout;
  Data data{};               // an input's default
  std::string overwrites{};  // an output that cuDNN writes over this input

  bool is_input() const { return role == Role::input; }
  int64_t bytes() const { return layout.extent() * size_of(type); }
};

inline TensorSpec input_spec(std::string name, DType type, Layout layout, Data data = {}) {
  return {std::move(name), TensorSpec::Role::input, type, std::move(layout), std::move(data)};
}
inline TensorSpec output_spec(std::string name, DType type, Layout layout, std::string overwrites = {}) {
  return {std::move(name), TensorSpec::Role::output, type, std::move(layout), {}, std::move(overwrites)};
}

// Bad input that one key is to blame for; the loader adds that key's line.
class KeyError : public InputError {
 public:
  KeyError(std::string key, const std::string& message) : InputError(message), key_(std::move(key)) {}
  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

template <class... Args>
[[noreturn]] void reject_key(std::string key, fmt::format_string<Args...> format, Args&&... args) {
  throw KeyError(std::move(key), fmt::format(format, std::forward<Args>(args)...));
}

// What the case format knows about an op.
class Schema {
 public:
  // Adds dtype, pass and seed to the op's own parameters. The first pass and the first dtype are the
  // defaults.
  Schema(std::string name, std::string summary, const Strings& passes, std::vector<Param> params,
         const Strings& dtypes = {"f32", "f16", "bf16", "f64"});
  virtual ~Schema() = default;

  const std::string& name() const { return name_; }
  const std::string& summary() const { return summary_; }
  const std::vector<Param>& params() const { return params_; }
  const Param* find_param(std::string_view name) const { return find_by(params_, &Param::name, name); }
  const Param& param(std::string_view name) const;
  // What else `op:` may call it.
  virtual Strings other_names() const { return {}; }

  // Throws KeyError for values that make no sense together. What cuDNN merely refuses is valid.
  virtual void validate(const Case& /*c*/) const {}
  // Gives each tree of a valid case its one spelling, so that equal workloads have equal fingerprints.
  virtual void respell(Case& /*c*/) const {}
  // Inputs first.
  virtual std::vector<TensorSpec> tensors(const Case& c) const = 0;

 private:
  std::string name_;
  std::string summary_;
  std::vector<Param> params_;
};

using Schemas = std::vector<const Schema*>;

// Checks a case and gives it its one canonical form. Every case passes through here. Throws InputError.
void normalise(Case& c);
// For a case whose parameters were changed: drops the data and offsets of tensors that it no longer has.
void forget_absent_tensors(Case& c);

// The op's tensors with the case's `data` applied.
std::vector<TensorSpec> tensors_of(const Case& c);
const TensorSpec* find_tensor(const std::vector<TensorSpec>& specs, std::string_view name);
Tensors generate_inputs(const Case& c);
Strings output_names(const Case& c);

}  // namespace dnnrepro
