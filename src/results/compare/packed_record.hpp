#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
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
  bool earlier = false;  // it is from before a change
};

using PackedRecords = std::vector<PackedRecord>;

// Any thread may call it.
class RecordPacker {
 public:
  PackedRecord pack(std::string name, Record record);

 private:
  PackedResult pack_result(Result result);

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Result>> commons_;
};

}  // namespace dnnrepro
