#pragma once

#include <span>

#include "base/files.hpp"
#include "base/text.hpp"

namespace dnnrepro {

struct NpyArray {
  Ints shape;
  Reals values;  // row-major
};

// Takes floats, integers and booleans of either byte order, in C or Fortran order. Throws InputError.
NpyArray parse_npy(std::string_view bytes);
// The file must have this shape, apart from dimensions of size 1, or be flat.
NpyArray read_npy(const fs::path& path, const Ints& shape);
std::string read_npy_bytes(const fs::path& path);

// As float64, or int64.
std::string npy_bytes(const Ints& shape, std::span<const double> values, bool integers);
inline std::string npy_bytes(const NpyArray& array, bool integers) {
  return npy_bytes(array.shape, array.values, integers);
}

}  // namespace dnnrepro
