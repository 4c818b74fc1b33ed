#pragma once

#include "model/case/schema.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {

// What a run saw, for a program to state and to look for.
struct Observation {
  Result result;
  Environment environment;
};

// A few expected elements of one tensor, for a program to check.
struct Probe {
  std::string tensor;
  std::vector<Element> elements;
  bool must_stay_poisoned = false;
  bool must_be_finite = false;  // and nothing more
  bool may_overflow = false;    // an infinity or a NaN is right too, once it has been written
};

// Whether it is a call's status that a program should look at, and not the values.
bool is_about_a_call(const Case& c, const std::optional<Observation>& seen);

// A few elements of every output, and those that a run found wrong.
std::vector<Probe> choose_probes(const Case& c, const std::optional<Observation>& seen);

// Where the case's `known` says that a tensor is wrong; empty for anywhere.
std::vector<AxisRange> known_slice(const Case& c, const std::string& tensor);

struct Tolerance {
  double limit = 0;  // for any one element
  double peak = 0;
  bool is_known = false;   // otherwise the limit depends on the engine
  bool overflows = false;  // the type cannot hold some values, so a right result has infinities
};
// By output, for a script that may draw other inputs. Empty for a case too large to work that out quickly.
std::map<std::string, Tolerance> tolerances_of(const Case& c);
bool is_large(const Case& c);

// The lines on top of a program, without comment marks: the case, and what was seen of it.
Strings heading_lines(const Case& c, const std::optional<Observation>& seen);

}  // namespace dnnrepro
