#include "model/case/data.hpp"

#include <array>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "model/case/npy.hpp"

namespace dnnrepro {
namespace {

// The emitted programs spell the same arithmetic; tests compare the bytes of the two.
DNNREPRO_VECTORISED void generate(const Data& data, uint64_t key, int64_t first, std::span<double> out) {
  const double a = data.numbers.front();
  const double b = data.numbers.back();
  const int64_t count = std::ssize(out);
  switch (data.kind) {
    case Data::Kind::normal:
      for (int64_t k = 0; k < count; ++k) {
        const int64_t i = first + k;
        const double bell = std::popcount(random_bits(key, 2 * i)) - 32.5 + random_fraction(key, 2 * i + 1);
        out[k] = a + b * (bell * kNormalScale);
      }
      break;
    case Data::Kind::uniform:
      for (int64_t k = 0; k < count; ++k) out[k] = a + (b - a) * random_fraction(key, first + k);
      break;
    case Data::Kind::integers:
      for (int64_t k = 0; k < count; ++k) {
        out[k] = a + static_cast<double>(random_bits(key, first + k) % static_cast<uint64_t>(b - a + 1));
      }
      break;
    case Data::Kind::sparse:
      for (int64_t k = 0; k < count; ++k) {
        const uint64_t bits = random_bits(key, first + k);
        const bool is_chosen = static_cast<double>(bits / 2 % static_cast<uint64_t>(a)) == data.numbers[1];
        out[k] = !is_chosen ? b : bits % 2 == 0 ? 1 : -1;
      }
      break;
    case Data::Kind::simplex:  // each fraction is added once and taken away once in its row
      for (int64_t k = 0, row = static_cast<int64_t>(a); k < count; ++k) {
        const int64_t i = first + k;
        out[k] = (1 + random_fraction(key, i) - random_fraction(key, i - i % row + (i + 1) % row)) / a;
      }
      break;
    default:
      for (int64_t k = 0; k < count; ++k) out[k] = data.numbers[(first + k) % std::ssize(data.numbers)];
  }
}

}  // namespace

Data Data::listed(const Ints& values) {
  if (values.empty()) return {Kind::constant, {0}};
  if (all_equal(values)) return {Kind::constant, {static_cast<double>(values[0])}};
  return {Kind::values, Reals(values.begin(), values.end())};
}

const Strings& data_kind_names() {
  static const Strings names{"normal", "uniform", "constant", "values", "cycle", "sparse", "file"};
  return names;
}

uint64_t data_key(int64_t seed, std::string_view tensor_name) {
  return random_bits(hash_bytes(tensor_name), seed);
}

void fill(const Tensor& tensor, const Data& data, uint64_t key) {
  std::optional<NpyFile> file;
  if (data.kind == Data::Kind::file) file.emplace(data.path, tensor.shape());
  if (tensor.layout().is_dense()) prefault(tensor.memory(), tensor.count() * size_of(tensor.type()));
  // Where elements share memory the last one wins, so they are written in order.
  const int64_t grain = tensor.layout().may_overlap() ? tensor.count() : grain_for(0);
  parallel_for(tensor.count(), grain, [&](int64_t first, int64_t last) {
    std::array<double, 1024> block{};
    for (; first < last; first += std::ssize(block)) {
      const std::span<double> piece(block.data(), std::min(std::ssize(block), last - first));
      file ? file->read(first, piece) : generate(data, key, first, piece);
      tensor.write(first, piece);
    }
  });
}

}  // namespace dnnrepro
