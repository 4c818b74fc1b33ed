#pragma once

#include <functional>

#include "results/compare/compare.hpp"
#include "run/runner.hpp"
#include "search/wheels/wheels.hpp"

namespace dnnrepro {

// What one case did with one version.
struct BisectStep {
  std::string version{};
  std::string place{};       // a cuDNN folder or a record
  std::string untestable{};  // why it says nothing about the case; empty if it does
  Result result{};
  Environment environment{};
};

enum class BisectChange { untestable, none, broken, fixed, fails_differently, slower };

struct Bisection {
  std::string subject = "cuDNN";  // or "driver"
  bool of_program = false;        // its results are named by the command line
  BisectChange change = BisectChange::untestable;
  // The versions on each side of the change, or the two ends if there is none.
  std::optional<BisectStep> before{};
  std::optional<BisectStep> after{};
  Strings untested{};               // versions between those two, any of which may hold the change
  std::vector<BisectStep> steps{};  // in the order in which they were tried
  std::string next{};               // the driver to try next
  Strings notes{};

  bool found() const { return change > BisectChange::none; }
  int exit_status() const;
};

struct BisectOptions {
  std::optional<double> slower_percent{};  // looks for a slowdown instead of a change of verdict
  bool steps_are_free = false;             // try every version, to see a change that was later undone
  int runs = 0;  // of each version at first, and more if a failure comes and goes; 0 if none can be repeated
  std::function<void(const BisectStep&)> report{};
};

// Runs a version this often. The result is a failure if any run's was.
using BisectAttempt = std::function<BisectStep(size_t index, int runs)>;

// Searches versions 0 to count - 1, oldest first.
Bisection bisect(size_t count, const BisectAttempt& attempt, const BisectOptions& options);

// Runs a case or a program this often on the cuDNN in a folder. The step's environment names the cuDNN that
// answered.
using CudnnTrial =
    std::function<BisectStep(const fs::path& folder, const std::optional<Version>& version, int runs)>;
CudnnTrial case_trial(const Case& c, const RunOptions& run, const BisectOptions& options);

// Over cuDNNs on disk, given in any order. Throws InputError for a folder that holds none.
Bisection bisect_folders(const CudnnTrial& trial, const Strings& folders, const RunOptions& run,
                         const BisectOptions& options);
// Over NVIDIA's wheels, oldest first. Only those that the search tries are fetched.
Bisection bisect_wheels(const CudnnTrial& trial, const Wheels& wheels, const BisectOptions& options);

struct WantedResult {
  std::string id;
  std::string fingerprint;  // finds the case under another ID; may be empty
  int gpu = 0;              // in a record of several GPUs
};

// Over saved records: by driver if their drivers differ, else by cuDNN. The next driver to try is one of
// `drivers`, or without them one of NVIDIA's branches.
Bisection bisect_records(const WantedResult& wanted, const std::vector<NamedRecord>& records,
                         const Strings& drivers, BisectOptions options);

// "pass, 1.20 ms", "wrong: ..." or "cannot be tested: ..."
std::string step_text(const BisectStep& step);
// Takes private names out of a line that is meant to be posted.
using RedactLine = std::function<std::string(const std::string&)>;
// Ends with a block to paste into a bug report.
std::string bisection_text(const Bisection& bisection, const RedactLine& redact = std::identity());
Json bisection_json(const Bisection& bisection, const RedactLine& redact = std::identity());

}  // namespace dnnrepro
