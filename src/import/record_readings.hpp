#pragma once

#include <unordered_map>

#include "import/record.hpp"
#include "model/call/reader.hpp"

namespace dnnrepro {

inline constexpr const char* kIncompleteRecord = "its record is incomplete";

// What a reader made of one record.
struct RecordReading {
  std::optional<CallReading> call{};
  std::string uncovered{};  // why there is no call
  bool incomplete = false;  // the reason is that the record lacks something
  bool damaged = false;     // and yet it seemed to end properly
};

// The record's call, under its public name.
Call call_of(const LogRecord& record, const CallReader& reader);

// Reads records. A training step repeats a few large graphs thousands of times, so it remembers the latest
// readings of reusable readers.
class RecordReadings {
 public:
  RecordReading read(const LogRecord& record, const CallReader& reader, const Call::Earlier& earlier);

 private:
  std::unordered_map<size_t, RecordReading> known_;  // by a hash of the record
};

}  // namespace dnnrepro
