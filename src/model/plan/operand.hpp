#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <type_traits>

#include "base/json.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// Every argument of cuDNN's C API fits in one of these.
using RawArgument = uint64_t;

template <class T>
RawArgument to_raw(T value) {
  RawArgument word = 0;
  std::memcpy(&word, &value, sizeof value);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  return word;
}

template <class T>
T from_raw(RawArgument word) {
  T value;
  std::memcpy(&value, &word, sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

// An argument, as the executor finds its value and as the printer spells it.
struct Operand {
  static constexpr int kNone = -1;

  std::string text{};
  RawArgument constant = 0;  // added to whatever follows
  int variable = kNone;      // its value, or its address
  bool address = false;
  int element = kNone;  // a loop counter that indexes the variable
  int counter = kNone;  // a loop counter that adds `step` each turn
  RawArgument step = 0;
  std::optional<Version> only_before{};  // null from this cuDNN on
};

// An operand with the C type T, so that calls are checked against cuDNN's header at compile time.
template <class T>
struct Arg : Operand {
  explicit Arg(const Operand& operand) : Operand(operand) {}

  template <class U>
  requires(std::is_convertible_v<U, T>&& std::is_enum_v<U> == std::is_enum_v<T>) Arg(const Arg<U>& other)
      : Operand(other) {}  // NOLINT(google-explicit-constructor)

  Arg(std::nullptr_t)  // NOLINT(google-explicit-constructor)
      requires std::is_pointer_v<T> : Operand{"nullptr"} {}

  template <class U>
  requires(std::is_arithmetic_v<T>&& std::is_arithmetic_v<U> &&
           (std::is_floating_point_v<T> || std::is_integral_v<U>))
      Arg(U number)  // NOLINT(google-explicit-constructor)
      : Operand{std::is_integral_v<U> ? std::to_string(number) : real_text(static_cast<double>(number)),
                to_raw(static_cast<T>(number))} {}
};

// A variable of the plan: a descriptor, a size that a call returns, a device pointer, a loop counter.
template <class T>
struct Var : Arg<T> {
  explicit Var(const Operand& operand) : Arg<T>(operand) {}

  Arg<T*> address() const {
    Operand operand = *this;
    operand.address = true;
    operand.text = "&" + operand.text;
    return Arg<T*>(operand);
  }
};

using Counter = Var<int64_t>;

template <class T>
struct Array : Arg<T*> {
  explicit Array(const Operand& operand) : Arg<T*>(operand) {}

  Arg<T*> from(size_t index) const {
    Operand operand = *this;
    operand.text += " + " + std::to_string(index);
    operand.constant = index * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    return Arg<T*>(operand);
  }
  Var<T> operator[](const Counter& index) const {
    return Var<T>(
        {.text = this->text + "[" + index.text + "]", .variable = this->variable, .element = index.variable});
  }
};

// One of the header's enumerators or macros, under its own name.
#define NAMED(constant_name)                \
  ::dnnrepro::Arg<decltype(constant_name)>( \
      ::dnnrepro::Operand{#constant_name, ::dnnrepro::to_raw(constant_name)})

inline Arg<int64_t> operator+(int64_t base, const Counter& counter) {
  const std::string prefix = base == 0 ? "" : std::to_string(base) + " + ";
  return Arg<int64_t>(Operand{
      .text = prefix + counter.text, .constant = to_raw(base), .counter = counter.variable, .step = 1});
}

}  // namespace dnnrepro
