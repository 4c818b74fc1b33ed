#pragma once

#include "base/files.hpp"
#include "base/json.hpp"
#include "results/check/result.hpp"
#include "search/edit.hpp"
#include "search/size_rule.hpp"

namespace dnnrepro {

using RunCase = std::function<Result(const Case&)>;

struct ShrinkOptions {
  double seconds = 50;
  int confirmations = 3;                          // reruns that look for flakiness first
  std::function<void(const Case&)> on_smaller{};  // progress
  // If set, data files stay files: smaller cases get theirs cropped into this folder, which the caller owns.
  // Only the files of the smallest case and of its passing neighbour remain afterwards.
  fs::path slices{};
};

// The one step from a smallest failing case to one that passes.
struct Boundary {
  Case passing;
  std::variant<Trait, Size> cause;
};

struct Shrunk {
  Case smallest;  // has no ID, `known` or `expect`
  Result result;
  std::optional<Boundary> boundary{};
  SizeRule rule{};  // if the boundary is one of size
  int probes = 0;
  int tries = 1;         // runs for which a case had to pass to count as passing
  bool complete = true;  // false if the time ran out, or after Ctrl-C

  // "fails with 64 keys or more, and passes with 63"
  std::string sentence() const;
};

// The signature, with a call and its `_v8` twin as one: a defect that both have is one defect.
std::string failure_kind(const Result& result);

// Runs a case until it fails, a few times at most. The result may be a pass or a skip.
Result run_until_failure(const Case& c, const RunCase& run);

// Whether a data file is too large to be resized without ShrinkOptions::slices.
bool needs_slices(const Case& c);

// The smallest case that fails with the signature of `failure`, which is a result of `c`.
Shrunk shrink(const Case& c, const Result& failure, const RunCase& run, const ShrinkOptions& options = {});

// "the number of keys", or "shape[1]" for a size that the field has no word for.
std::string size_name_in_words(const Size& size);
std::string shrunk_text(const Shrunk& shrunk);
Json shrunk_json(const Shrunk& shrunk);

}  // namespace dnnrepro
