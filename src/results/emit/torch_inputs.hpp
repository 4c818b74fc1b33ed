#pragma once

#include "ops/op.hpp"
#include "results/emit/data_files.hpp"

namespace dnnrepro {

// A case's inputs as Python variables: real tensors on the GPU, and integers on the CPU.
struct TorchInputs {
  // For those inputs that `code` names. Generated ones of up to `most_listed` elements get their exact
  // values.
  TorchInputs(const Case& c, const TorchBody& body, const Strings& code, const DataFiles& files,
              int64_t most_listed);

  std::string imports;
  Strings statements;
  Strings reals;          // the names of those on the GPU
  std::string exactness;  // a sentence on whether they are the case's own numbers
};

const char* torch_type(DType type);
std::string python_real(double value);

}  // namespace dnnrepro
