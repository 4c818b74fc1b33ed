#pragma once

#include "explain/evidence/inspect_call.hpp"

namespace dnnrepro {

// What is known of all the calls that compute the same thing in the same way. One of them is checked.
struct DistinctCall {
  enum class Stage { wanted, waiting, checked, given_up };
  struct Inspected {
    Inspection inspection;
    std::shared_ptr<const Snapshot> snapshot;  // only where a replay could tell more
  };

  Stage stage = Stage::wanted;
  std::string unchecked_because{};
  int attempts = 0;  // times that its check was put off
  int snapshots = 0;
  bool in_use = false;  // it has been more than one of an autotuner's trials
  bool began_as_trial = false;
  int64_t runs = 0;  // stretches of such calls in a row
  int64_t repeats = 0;
  std::optional<uint32_t> only_source{};  // 0 once it has come from two lines
  bool is_wrong = false;
  bool is_imprecise = false;
  int64_t turned_non_finite = 0;  // in how many calls, lately
  int64_t clean_in_a_row = 0;
  std::map<uint64_t, Inspected> non_finite{};  // the first and the latest such calls, by ordinal

  // The program went on to another task. It does that after an autotuner's last trial too, so a call that
  // began as a trial is in use only if it has come back.
  void end_run() { in_use = in_use || !began_as_trial || runs > 1; }
  void note_source(uint32_t source) { only_source = only_source.value_or(source) == source ? source : 0; }
};

// A kind of call, as one process makes it.
struct KnownKind {
  std::shared_ptr<const CallKind> kind;
  std::shared_ptr<DistinctCall> distinct;
  int64_t place = 0;  // in the order in which kinds first came, over all processes
  int64_t calls = 0;
};

}  // namespace dnnrepro
