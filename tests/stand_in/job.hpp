#pragma once

#include "stand_in/library.hpp"
// The API's declarations come first, to be exported.
#include "model/case/case.hpp"
#include "model/case/tensor.hpp"

namespace dnnrepro::stand_in {

// An output's values, and which of them must not be written.
struct Output {
  Reals values{};
  std::vector<bool> left_alone{};
};
using Outputs = std::map<std::string, Output>;

// One compute call, decoded into the case that it is a part of.
struct Job {
  const char* call;
  Case c;
  Tensors inputs{};
  Tensors outputs{};
  std::function<Outputs(const Job&)> evaluate{};  // by default the op's reference
  std::string linear_in{};                        // an input of which the sums are linear functions
  Strings mistakes{};                             // the planted faults that strike it
  bool strayed = false;                           // some pointer was not to device memory

  // Normalises the case.
  Job(const char* call_name, Case decoded);

  // Gives each of the case's tensors its memory.
  // Inputs that the call lacks hold zeros, and outputs are dropped.
  void bind(const std::map<std::string, const void*>& pointers, const Strings& on_host = {});
  bool makes(const char* mistake) const { return contains(mistakes, mistake); }
};

Case case_for(const char* op, DType type, std::map<std::string, Value> params);
Outputs by_reference(const Case& c, const Tensors& inputs);
// Replaces an input by a changed copy, leaving the caller's memory as it is.
void alter_input(Job& job, const std::string& name, const std::function<void(Reals&)>& change);

void run(Job job);

}  // namespace dnnrepro::stand_in
