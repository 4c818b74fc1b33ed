#pragma once

#include "model/case/schema.hpp"

// Parameters with a value for each axis of `shape` after N and C, as a convolution's and a pooling's are.

namespace dnnrepro {

inline Param per_spatial_axis(std::string name, const std::string& help, int64_t low) {
  return Param::integers(std::move(name), help + ": one number, or one for each spatial axis", low, 1 << 24)
      .of_length(1, 3)
      .broadcasting();
}

inline int64_t spatial_axes(const Case& c) { return std::ssize(c.integers("shape")) - 2; }

// One entry for each axis. A list of another length is cut, or its last entry repeated.
inline Ints for_each_axis(const Case& c, const std::string& key) {
  Ints values = c.integers(key);
  values.resize(spatial_axes(c), int64_t{values.back()});
  return values;
}

inline void require_one_for_each_axis(const Case& c, const Strings& keys) {
  for (const std::string& key : keys) {
    if (std::ssize(c.integers(key, spatial_axes(c))) != spatial_axes(c))
      reject_key(key, "needs one number, or a list of {}: one for each spatial axis", spatial_axes(c));
  }
}

}  // namespace dnnrepro
