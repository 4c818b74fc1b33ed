#pragma once

#include "explain/evidence/inspect_call.hpp"

namespace dnnrepro {

inline constexpr int64_t kChecksOfAWrongCall = 8;

// What is known of all the calls that compute the same thing in the same way.
struct DistinctCall {
  enum class Stage { wanted, waiting, checked, given_up };
  struct Inspected {
    Inspection inspection;
    std::shared_ptr<const Snapshot> snapshot;  // only where a replay could tell more
  };

  Stage stage = Stage::wanted;
  std::string unchecked_because{};
  int64_t times_checked = 0;
  int64_t times_wrong = 0;
  int64_t requested_at = 0;             // which request for a sample was the last for it
  std::map<uint32_t, int64_t> steps{};  // by source
  bool in_use = false;                  // it has been more than one of an autotuner's trials
  bool began_as_trial = false;
  int64_t runs = 0;  // stretches of such calls in a row
  int64_t repeats = 0;
  std::optional<uint32_t> only_source{};  // 0 once it has come from two lines
  bool is_wrong = false;
  bool is_imprecise = false;
  int64_t turned_non_finite = 0;  // in how many calls, lately
  int64_t clean_in_a_row = 0;
  std::map<uint64_t, Inspected> non_finite{};  // the first and the latest such calls, by CallPlace::sequence

  // The program went on to another task. It does that after an autotuner's last trial too, so a call that
  // began as a trial is in use only if it has come back.
  void end_run() { in_use = in_use || !began_as_trial || runs > 1; }
  void note_source(uint32_t source) { only_source = only_source.value_or(source) == source ? source : 0; }
};

// A kind of call, as one process makes it.
struct KnownKind {
  std::shared_ptr<const CallKind> kind;
  std::shared_ptr<DistinctCall> distinct;
  uint64_t id = 0;
  int64_t place = 0;  // in the order in which kinds first came, over all processes
  int64_t calls = 0;
};

}  // namespace dnnrepro
