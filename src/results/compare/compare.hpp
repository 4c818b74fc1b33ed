#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "results/compare/change.hpp"
#include "results/compare/packed_record.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {

struct NamedRecord {
  std::string name;  // its path
  Record record;
};

std::vector<NamedRecord> read_records(const Strings& paths);

// One GPU of one record.
struct RecordedGpu {
  const PackedRecord* source = nullptr;
  int gpu = 0;
  std::string label{};
  std::string model{};
  std::map<std::string_view, const PackedResult*> results{};  // by ID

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
};

// The gravest first.
enum class NodeState { dead, hung, unfinished, failing, untested, slow, odd, fine };

struct NodeVerdict {
  const PackedRecord* source = nullptr;
  NodeState state = NodeState::fine;
  std::string reason{};
  bool drain = false;  // the trouble is this node's own

  // Its cases say no more than its verdict does.
  bool is_silent() const { return state == NodeState::dead || state == NodeState::unfinished; }
};

struct EnvironmentDifference {
  std::string field;
  std::vector<std::pair<std::string, Strings>> values;  // each value, and the records that have it
};

enum class CompareMode { two_records, fleet, two_fleets };

struct Comparison {
  CompareMode mode = CompareMode::two_records;
  std::shared_ptr<const PackedRecords> records{};  // the earlier ones first; all else points into them
  std::vector<RecordedGpu> machines{};
  std::vector<Pairing> pairings{};
  std::vector<NodeVerdict> nodes{};  // of the records that are not `earlier`, the worst first
  std::vector<EnvironmentDifference> environment{};
  Strings notes{};

  bool fleet() const { return mode == CompareMode::fleet; }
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

}  // namespace dnnrepro
