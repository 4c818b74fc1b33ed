#pragma once

#include "ops/op.hpp"
#include "results/check/compare.hpp"
#include "results/check/result.hpp"

namespace dnnrepro {

// Checks a run's outputs against the tight limit, and those that fail it against the wide one.
class OutputChecker {
 public:
  // The case and the tensors must outlive it. `ceiling` bounds the wide limit.
  OutputChecker(const Case& c, const Tensors& tensors, double ceiling = INFINITY)
      : case_(c), tensors_(tensors), ceiling_(ceiling) {}

  TensorCheck check(const Expected& tight, const Excuse& excuse = {});
  // Where the case is known for symptoms and a tensor has other errors too, its check is of those others
  // alone.
  TensorCheck check_beside_known(const Expected& tight, const Readbacks& readbacks);

 private:
  const Case& case_;
  const Tensors& tensors_;
  double ceiling_;
  std::optional<Reference> wide_;  // made when it is first needed
};

// Whether the result is just the failure that its own case is known for.
bool matches(const Known& known, const Result& result);
// Whether it is that kind of failure. This is for the result of another case, whose elements differ.
bool resembles(const Known& known, const Result& result);

}  // namespace dnnrepro
