#pragma once

#include <functional>
#include <span>

#include "base/files.hpp"
#include "base/mapped_file.hpp"
#include "base/text.hpp"
#include "model/case/tensor.hpp"

namespace dnnrepro {

inline constexpr int64_t kMaxNpyBytes = int64_t{4} << 30;  // of a file that is read

struct NpyArray {
  Ints shape;
  Reals values;  // row-major
};

// How a file holds its numbers.
struct NpyFormat {
  char kind = 'f';  // or i, u or b, as NumPy has them
  int size = 0;
  bool big_endian = false;
  Layout layout{};
};

// A mapped file, of which only the header is read at first. Throws InputError.
class NpyFile {
 public:
  // The file must have this shape, apart from dimensions of size 1, or be flat.
  NpyFile(const fs::path& path, const Ints& shape);

  const NpyFormat& format() const { return format_; }
  // In row-major order. Several threads may read at once.
  void read(int64_t first, std::span<double> values) const;
  void each_value(const std::function<void(double)>& visit) const;

 private:
  MappedFile file_;
  NpyFormat format_;
};

// Takes floats, integers and booleans of either byte order, in C or Fortran order. Throws InputError.
NpyArray parse_npy(std::string_view bytes);
// Throws InputError for what NpyFile refuses, and for integers that may be the bits of real numbers.
void check_npy(const fs::path& path, DType type, const Ints& shape);
// It takes what NpyFile does.
NpyArray read_npy(const fs::path& path, const Ints& shape);
std::string read_npy_bytes(const fs::path& path);
// The hash_bytes of the whole file. A large one is read again only if it has changed.
uint64_t npy_hash(const fs::path& path);

// In logical order, and in the narrowest of NumPy's types that holds every value of the tensor's.
// Writes the whole file or leaves the old one. Throws InputError on failure.
void write_npy(const fs::path& path, const Tensor& tensor);
// The same for values that are given piece by piece, on several threads.
using ReadValues = std::function<void(int64_t first, std::span<double> values)>;
void write_npy(const fs::path& path, DType type, const Ints& shape, const ReadValues& read);
// The bytes that write_npy writes.
int64_t npy_size(const Tensor& tensor);

// As float64, or int64.
std::string npy_bytes(const Ints& shape, std::span<const double> values, bool integers);
inline std::string npy_bytes(const NpyArray& array, bool integers) {
  return npy_bytes(array.shape, array.values, integers);
}

}  // namespace dnnrepro
