#pragma once

#include <deque>

#include "base/hash.hpp"
#include "ops/op.hpp"

namespace dnnrepro {

// A valid, quickly checked case that keeps cuDNN's contract, drawn towards the edges of the op's parameters.
Case generate_case(const Op& op, Random& random);

// Generated cases, in which one that makes cuDNN compile comes back four times with other sizes and data. The
// driver has kept its kernels by then.
class CaseSource {
 public:
  Case next(const Op& op, Random& random);

 private:
  std::map<const Op*, std::deque<Case>> variations_;
};

// As generate_case(), with one size raised to about 65,535, or until a tensor has about 2^31 or 2^32
// elements. Its tensors and its reference take at most `most_bytes`. Nothing if many draws give no such case.
std::optional<Case> generate_big_case(const Op& op, Random& random, double most_bytes);

// The ops, each as often as it should be drawn. One whose kernels cuDNN always compiles would otherwise take
// nearly all the time.
std::vector<const Op*> weighted_by_speed(const std::vector<const Op*>& ops);

}  // namespace dnnrepro
