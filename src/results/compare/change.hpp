#pragma once

#include "results/check/result.hpp"

namespace dnnrepro {

// The rules that say whether two results of one case differ. docs/reference/upgrades.md gives them in words.

enum class ChangeKind {
  broken,
  now_skipped,
  different_bits,
  less_accurate,
  slower,
  fixed,
  faster,
  added,
  removed
};

const std::string& name_of(ChangeKind kind);
inline bool is_worse(ChangeKind kind) { return kind <= ChangeKind::slower; }
inline bool is_about_speed(ChangeKind kind) {
  return kind == ChangeKind::slower || kind == ChangeKind::faster;
}

struct Difference {
  ChangeKind kind;
  std::string detail;
};

// Whether both ran the same workload, whatever their seeds.
bool same_workload(const Result& a, const Result& b);
// "pass", "skipped" or the failure's signature: equal for results that behave alike.
std::string outcome_of(const Result& result);
// The observed verdict with its reason, on one line.
std::string outcome_text(const Result& result);

std::optional<Difference> outcome_difference(const Result& before, const Result& after);
std::optional<Difference> accuracy_difference(const Result& before, const Result& after);
std::optional<Difference> speed_difference(const Result& before, const Result& after);

// Those of all its outputs, as one text; empty if it has none.
std::string output_hashes_of(const Result& result);

// Whether it shows that cuDNN is right or that it is wrong.
inline bool tested_cudnn(const Result& result) {
  return !says_nothing(result.observed) && !result.blames_environment();
}

bool has_time(const std::optional<Timing>& timing);
// Whether it passed and has a time.
bool is_timed(const Result& result);
// Whether both are timed, in the same way.
bool times_compare(const Result& a, const Result& b);
// Why it cannot be said that two results take the same time; null if it can, or if speed is not at issue.
const char* why_times_do_not_compare(const Result& before, const Result& after);
// From 0 if the host's launching may have set either time, to 1 if kernels did.
double kernel_share(const Timing& a, const Timing& b);
// From `bench`, on a GPU that nothing disturbed.
inline bool is_trusted(const Timing& timing) { return timing.careful && timing.disturbances.empty(); }
// The share by which the longer of two such times must exceed the shorter to be more than noise.
double timing_margin(const Result& a, const Result& b);

}  // namespace dnnrepro
