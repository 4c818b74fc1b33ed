#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/text.hpp"

namespace dnnrepro {

// A call lacks an argument that a reader needs, or holds another kind of value there.
struct IncompleteCall {};

// One argument of a cuDNN call, or one field of a descriptor.
// The accessors throw IncompleteCall if the value is of another kind, or is not there in full.
struct Argument {
  struct Unknown {};  // the source could not tell the value
  struct Null {};
  struct Enumerator {
    std::string name;
  };
  struct List {
    Ints values;
    bool cut_short = false;  // the call had more values than the source kept
  };
  struct Pointer {
    enum class Memory { unknown, gpu, pinned, pageable };  // a log never knows

    uint64_t address;
    Memory memory = Memory::unknown;
  };
  struct TensorDescriptor {
    std::string dtype;  // cuDNN's enumerator, since it has types that no case has
    Ints shape;
    Ints strides;
  };
  struct Descriptor {};  // its content is in `fields`

  using Content = std::variant<Unknown, Null, bool, int64_t, double, std::string, Enumerator, List, Pointer,
                               TensorDescriptor, Descriptor>;

  std::string name{};
  Content value{};
  // In order; names may repeat. A tensor descriptor keeps here whatever else it has, such as its uid.
  std::vector<Argument> fields{};
  std::string type{};  // the C type, or for a backend descriptor its CUDNN_BACKEND_..._DESCRIPTOR

  // The first field with one of these names, which differ between calls and between releases.
  const Argument* find(std::initializer_list<std::string_view> names) const;
  const Argument& at(std::initializer_list<std::string_view> names) const;
  const Argument* find(std::string_view field) const { return find({field}); }
  const Argument& operator[](std::string_view field) const { return at({field}); }

  template <class Kind>
  bool holds() const {
    return std::holds_alternative<Kind>(value);
  }
  bool is_null() const { return holds<Null>(); }
  bool flag() const;
  int64_t integer() const;
  double real() const;  // an integer counts too
  const std::string& text() const;
  const std::string& enumerator() const;
  const Ints& integers() const;
  const TensorDescriptor& tensor() const;
  // These two never throw. The first gives as much of a list as is known.
  Ints leading_integers() const;
  std::optional<uint64_t> address() const;
};

}  // namespace dnnrepro
