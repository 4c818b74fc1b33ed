#pragma once

#include "model/case/schema.hpp"

namespace dnnrepro {

// The name beside the program of each .npy file that is handed on with it, by its path.
using FileNames = std::map<std::string, std::string>;

// How a program gets the numbers of a case's files.
struct DataFiles {
  FileNames names{};
  bool for_short_program = false;

  // Whether the program loads this tensor's file, in place of listing its numbers.
  bool loads(const TensorSpec& spec) const;
  // A string literal for both C++ and Python.
  std::string literal(const TensorSpec& spec) const;
};

// Every number that a list, a cycle or a file gives.
Reals listed_numbers(const TensorSpec& spec);
// An input's values in the order of memory, gaps as zeros, each in the fewest digits that give the same bits.
Reals stored_numbers(const TensorSpec& spec, int64_t seed);

}  // namespace dnnrepro
