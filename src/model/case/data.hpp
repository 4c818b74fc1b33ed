#pragma once

#include "model/case/tensor.hpp"

#include <algorithm>

namespace dnnrepro {

// What an input holds. Element i depends only on the seed, the tensor's name and i.
struct Data {
  enum class Kind {
    normal,    // mean, deviation
    uniform,   // low, high
    constant,  // the value
    values,    // every element
    cycle,     // a list that repeats
    sparse,    // n, turn, rest: one element in n is 1 or -1, and each turn below n chooses others
    file,      // a .npy file
    integers,  // lowest, highest; ops' defaults only
    simplex,   // the length of rows that sum to 1; ops' defaults only
  };

  Kind kind = Kind::normal;
  Reals numbers{0, 1};
  std::string path{};

  bool operator==(const Data&) const = default;
  bool is_drawn() const { return kind < Kind::constant || (kind > Kind::cycle && kind != Kind::file); }

  static Data uniform(double low, double high) { return {Kind::uniform, {low, high}}; }
  static Data sparse(int64_t one_in, double rest = 0) {
    return {Kind::sparse, {static_cast<double>(std::max<int64_t>(one_in, 1)), 0, rest}};
  }
  // A constant if they are all equal.
  static Data listed(const Ints& values);
};

// The kinds that a case file may name, in the order of Data::Kind.
const Strings& data_kind_names();

// Scales a count of set bits in 64, plus a uniform fraction, to deviation 1.
inline constexpr double kNormalScale = 0.24935149047701483;

uint64_t data_key(int64_t seed, std::string_view tensor_name);
void fill(const Tensor& tensor, const Data& data, uint64_t key);

}  // namespace dnnrepro
