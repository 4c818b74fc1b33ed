#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "results/check/result.hpp"
#include "results/report/record.hpp"

namespace dnnrepro {

// A fleet's results are nearly all alike but for their measurements, so the rest is kept only once.
struct PackedResult {
  struct Error {
    double error;
    double limit;
  };

  std::shared_ptr<const Result> common{};  // without its timing, errors and limits
  std::optional<Timing> timing{};          // without its samples
  size_t samples = 0;
  std::vector<Error> errors{};  // one for each tensor

  // It has the right number of samples, and not their values.
  Result unpacked() const;
};

struct PackedRecord {
  std::string name{};  // its path; empty for a node that left none
  Record record{};     // without its results
  std::vector<PackedResult> results{};
  std::string unusable{};  // why there is nothing in it, if it could not be read
  std::string node{};
  bool is_confirmed = false;  // `node` is surely a node's name, and not only a file's
  std::string ignored{};      // why it stands for no node of a fleet, if it does not
  bool earlier = false;       // it is from before a change
};

using PackedRecords = std::vector<PackedRecord>;

// Any thread may call it.
class RecordPacker {
 public:
  PackedRecord pack(std::string name, Record record);

 private:
  PackedResult pack_result(Result result);

  std::mutex mutex_;
  // By GPU, ID, fingerprint, and reason with hashes, which leave few to search.
  std::map<std::tuple<int, std::string, std::string, std::string>, std::vector<std::shared_ptr<const Result>>>
      commons_;
};

// Stands for a node that should have left a record.
inline PackedRecord absent_record(const std::string& node, bool is_confirmed) {
  return {.unusable = "it left no record", .node = node, .is_confirmed = is_confirmed};
}

// Reads records, and the *.json in folders, on every core. Each expected node that has no record gets an
// unusable one. A file that cannot be read is such a record too if a folder holds it or if nodes are
// expected. Throws InputError for what looks like a slip in the arguments, since that would drain a fleet.
PackedRecords read_fleet(const Strings& paths, const Strings& expected_nodes = {});

// Gives each record its node; docs/reference/upgrades.md has the rules. A record that a later run on the
// same GPUs has replaced is `ignored`, and so is a file that is neither a record nor named after a node.
void name_nodes(PackedRecords& records, const Strings& expected_nodes = {});

}  // namespace dnnrepro
