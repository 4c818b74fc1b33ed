#pragma once

#include <map>
#include <set>

#include "results/compare/change.hpp"
#include "results/compare/packed_record.hpp"

namespace dnnrepro {

struct NamedRecord {
  std::string name;  // its path
  Record record;
};

// One GPU of one record.
struct RecordedGpu {
  const PackedRecord* source = nullptr;
  int gpu = 0;
  std::string label{};
  std::string model{};
  std::map<std::string_view, const PackedResult*> results{};  // by ID
  std::string slowdown{};                                     // how it is slower over all its cases, if it is

  const PackedResult* find(std::string_view id) const;  // null if it has none
};

// One case on one machine, beside what it is measured against: the earlier record, or the typical machine.
struct Pairing {
  size_t machine = 0;  // in Comparison::machines
  std::string_view id{};
  const PackedResult* before = nullptr;  // null for an added case
  const PackedResult* after = nullptr;   // null for a removed one
  const PackedResult* timed_against = nullptr;
  std::vector<Difference> differences{};
  const char* incomparable_time = nullptr;  // why its speed was not compared
  bool ran_on_both_sides = false;
  bool bits_vary = false;  // it differs from peers that do not agree either
};

// The gravest first.
enum class NodeState { dead, hung, unfinished, failing, untested, slow, odd, fine };
const std::string& name_of(NodeState state);

struct NodeVerdict {
  const PackedRecord* source = nullptr;
  NodeState state = NodeState::fine;
  std::string reason{};
  bool is_own = false;  // the trouble is this node's alone, so draining it would help

  // Only a sure name goes on the list, since `scontrol` gets it.
  bool drain() const;
  // Its cases say no more than its verdict does.
  bool is_silent() const { return state == NodeState::dead || state == NodeState::unfinished; }
};

struct EnvironmentDifference {
  std::string field;
  struct Value {
    std::string text;
    std::vector<const PackedRecord*> records;  // that have it
  };
  std::vector<Value> values;  // the commonest first
};

// A captured program's time in cuDNN, from the cases that have a weight.
struct WeightedTime {
  struct Part {
    std::string_view id;
    int64_t weight;
    double before_us;  // times the weight
    double after_us;
  };
  std::vector<Part> parts{};  // the largest change first
  double before_us = 0;
  double after_us = 0;
  double margin_us = 0;
  int64_t left_out = 0;  // cases whose times cannot be compared
};

enum class CompareMode { two_records, fleet, two_fleets };

struct Comparison {
  CompareMode mode = CompareMode::two_records;
  std::shared_ptr<const PackedRecords> records{};  // the earlier ones first; all else points into them
  std::vector<RecordedGpu> machines{};
  std::vector<Pairing> pairings{};
  std::vector<NodeVerdict> nodes{};  // of the records that are not `earlier`, the worst first
  std::set<const PackedRecord*>
      silent{};  // they have their row in the table of nodes, and no line for each case
  std::map<std::string_view, std::string_view> incomparable_times{};  // the reason, by ID
  std::vector<EnvironmentDifference> environment{};
  std::optional<WeightedTime> weighted_time{};
  Strings notes{};

  bool fleet() const { return mode == CompareMode::fleet; }
  bool has_nodes() const { return mode != CompareMode::two_records; }
  bool is_listed(const Pairing& pairing) const { return !silent.contains(machines[pairing.machine].source); }
  // "node3.json GPU 1: ", or nothing if there is only one GPU.
  std::string place_of(const Pairing& pairing) const {
    return machines.size() > 1 ? machines[pairing.machine].label + ": " : "";
  }
  const PackedRecord* earlier_record_of(const PackedRecord& later) const;  // null if it has none
  bool stand_in() const;
  bool worse(const Pairing& pairing, const Difference& difference) const;
  bool any_worse() const;
  bool compared_anything() const;
  int exit_status() const;
  // The machines of a fleet that differ, with their number of differing cases; the oddest first.
  std::vector<std::pair<const RecordedGpu*, int>> odd_machines() const;
};

// Two records are a before and an after, unless `as_fleet`. Any other number is a fleet of equals.
Comparison compare_packed(PackedRecords records, bool as_fleet);
Comparison compare_records(const std::vector<NamedRecord>& records, bool as_fleet = false);
// A fleet of equals. Even a lone GPU gets a verdict.
Comparison compare_nodes(PackedRecords records);
// Each node against its own earlier record.
Comparison compare_fleets(PackedRecords earlier, PackedRecords later);

// What follows from the pairings, each in the file of its subject.
void excuse_common_scatter(Comparison& comparison);
void find_slow_gpus(Comparison& comparison);
void find_different_bits(Comparison& comparison);
std::optional<WeightedTime> weighted_time_of(const Comparison& comparison);
std::vector<NodeVerdict> judge_nodes(const Comparison& comparison);
std::vector<EnvironmentDifference> environment_differences(const Comparison& comparison);
Strings comparison_notes(const Comparison& comparison);

}  // namespace dnnrepro
