#pragma once

// How the watcher encodes a call's arguments, and the rest of what it reports: a tree of named and typed
// fields, each before its children. evidence/decode.cpp reads it.

#include <cstdint>
#include <string>
#include <string_view>

namespace dnnrepro::watcher {

enum class FieldKind : uint8_t {
  null,
  integer,  // int64_t
  real,     // double
  text,
  enumerator,  // its name in cuDNN's headers
  list,        // of int
  descriptor,  // it has children, and no value. A call is one too, named after its function
  // A symbolic address, as uint64_t, by the memory that it points to:
  unknown_pointer,
  gpu_pointer,
  pinned_pointer,
  pageable_pointer,
};

// The name follows it, and then the value.
struct FieldHeader {
  uint8_t depth;  // one more than its parent's
  FieldKind kind;
  uint16_t name_bytes;
  uint32_t value_bytes;
};

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The value may come in two parts, which spares the caller from joining them.
inline void append_field(std::string& fields, uint8_t depth, FieldKind kind, std::string_view name,
                         std::string_view value = {}, std::string_view rest = {}) {
  const FieldHeader header{depth, kind, static_cast<uint16_t>(name.size()),
                           static_cast<uint32_t>(value.size() + rest.size())};
  fields.append(bytes_of(header)).append(name).append(value).append(rest);
}

}  // namespace dnnrepro::watcher
