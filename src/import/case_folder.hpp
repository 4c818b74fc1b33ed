#pragma once

#include "import/imported.hpp"
#include "model/call/reading.hpp"

namespace dnnrepro {

// A program whose lengths change on every step would otherwise give cases without end.
inline constexpr size_t kMaxImportedCases = 1000;

// How a call ended, as far as the log shows.
struct CallOutcome {
  std::optional<LoggedFailure> failure{};
  bool retried = false;  // the failure did not last: the program went on to another engine
  bool last_before_crash = false;
  int gpu = 0;
  int64_t repeats = 1;  // equal calls that ended in this way
};

// The case of this one call, on its engine. Throws UncoveredCall.
Case case_of_call(const CallReading& call);

// Equal for the calls that join into one case.
std::string folding_key(const CallReading& call);

// Joins forward and backward calls into cases, and folds repeats.
class CaseFolder {
 public:
  // `place` is the call's position in the log. Throws UncoveredCall.
  void add(const CallReading& call, int64_t place, const CallOutcome& outcome);
  std::vector<ImportedCase> cases(const std::optional<Version>& cudnn,
                                  std::string_view origin = "an API log") const;

 private:
  struct Entry {
    CallReading joined{};
    int64_t place = 0;
    int64_t calls = 0;
    Strings names{};
    Strings parts{};
    std::map<std::string, int64_t> engines{};  // the latest for each part
    CallOutcome outcome{};
    int64_t failure_place = 0;
    std::string failed_part{};
    Params failed_engine_params{};
    bool watched = false;  // read from a running program, and not from a log
  };

  friend Case case_of_call(const CallReading& call);
  static void join_call(Entry& entry, const CallReading& call, bool overrides);
  // The case's note holds what the op has to say about the calls.
  static Case workload_of(const Entry& entry);
  static void describe(Case& c, const Entry& entry, const std::optional<Version>& cudnn,
                       std::string_view origin);

  std::map<std::string, Entry> entries_;
  size_t key_bytes_ = 0;
};

}  // namespace dnnrepro
