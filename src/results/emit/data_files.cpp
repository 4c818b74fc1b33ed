#include "results/emit/data_files.hpp"

#include <cmath>

#include "model/case/npy.hpp"

namespace dnnrepro {
namespace {

constexpr int64_t kMostListedNumbers = 1'000'000;  // what a compiler still takes
constexpr int64_t kMostReadableNumbers = 256;
constexpr int64_t kMostInShortProgram = 8;

}  // namespace

bool DataFiles::loads(const TensorSpec& spec) const {
  const int64_t most = for_short_program ? kMostInShortProgram
                       : names.empty()   ? kMostListedNumbers
                                         : kMostReadableNumbers;
  return spec.data.kind == Data::Kind::file && spec.layout.count() > most;
}

Reals listed_numbers(const TensorSpec& spec) {
  return spec.data.kind == Data::Kind::file ? read_npy(spec.data.path, spec.layout.shape()).values
                                            : spec.data.numbers;
}

std::string DataFiles::literal(const TensorSpec& spec) const {
  const std::string& path = names.contains(spec.data.path) ? names.at(spec.data.path) : spec.data.path;
  std::string text = "\"";
  for (const unsigned char c : path) {
    if (c < ' ' || c == '"' || c == '\\') {
      text += fmt::format("\\{:03o}", c);
    } else {
      text += static_cast<char>(c);
    }
  }
  return text + '"';
}

Reals stored_numbers(const TensorSpec& spec, int64_t seed) {
  const Tensor tensor(spec.type, spec.layout);
  fill(tensor, spec.data, data_key(seed, spec.name));
  Reals numbers = tensor.viewed_as(Layout({spec.layout.extent()})).values();
  const Tensor trial(spec.type, Layout({1}));
  for (double& number : numbers) {
    for (int digits = 1; digits < 17 && std::isfinite(number); ++digits) {
      const double rounded = std::strtod(fmt::format("{:.{}g}", number, digits).c_str(), nullptr);
      trial.set(0, rounded);
      if (trial.at(0) != number) continue;
      number = rounded;
      break;
    }
  }
  return numbers;
}

}  // namespace dnnrepro
