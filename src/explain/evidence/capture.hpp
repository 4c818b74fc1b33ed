#pragma once

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "explain/evidence/ending.hpp"
#include "explain/evidence/incident.hpp"
#include "explain/evidence/time_account.hpp"
#include "import/imported.hpp"

#include <functional>
#include <set>

namespace dnnrepro {

// The calls whose tensors are all saved before they run, in a second run of a program.
struct CallsToSave {
  uint64_t task = 0;  // see watcher::Options
  uint64_t from = 0;
  uint64_t before = 0;
};

struct Captured;

struct CaptureOptions {
  bool output_to_stderr = false;  // sends the program's standard output there, to keep ours for a report
  std::string keep_log{};         // a file that also gets the raw log
  bool checks = false;  // looks for incidents, and makes no cases of the calls that the watcher sees
  bool stops_at_defect = false;
  double most_seconds = 0;  // from its first cuDNN call, after which it is stopped; 0 for no limit
  CallsToSave to_save{};
  int64_t whole_call_bytes = int64_t{1} << 30;  // of a larger call, a slice is kept
  int64_t tensor_budget = 0;                    // bytes of files, for `samples`
  Variables variables{};
  // Gets the incidents and the coverage so far, once the program is told to end. SIGKILL may follow soon.
  std::function<void(const Captured&)> on_request_to_end{};
};

struct Captured {
  ProgramEnd end{};
  bool stopped = false;  // by us, at a defect or when its time was up
  bool time_was_up = false;
  Ending ending{};
  Stopwatch since_end{};
  double seconds = 0;          // for which the program ran
  std::string framework{};     // "PyTorch", if that is the only one that was seen
  std::string python{};        // the interpreter that had loaded it, as it was started
  std::string error_output{};  // the last part of it; only with `checks`
  Imported log{};
  // The real path of the libcudnn.so.N that the program had mapped; empty if it could not be seen.
  fs::path library{};
  Strings libraries{};  // every libcudnn* file seen mapped, sub-libraries included

  std::vector<Incident> incidents{};  // the likeliest cause first
  Coverage coverage{};
  TimeAccount times{};         // of the process that spent the most in cuDNN
  double seconds_on_cuda = 0;  // from its first use of CUDA, or else its start, less what the watcher took

  Strings unwatched{};       // parts of cuDNN that were loaded, and that the watcher does not see
  int64_t logged_calls = 0;  // by processes that the watcher did not reach
  Strings notes{};
  std::map<std::string, Snapshot> samples{};  // each case's inputs, by its key
};

// The variables that make cuDNN log every call to this file.
Variables api_log_variables(const std::string& destination);

// Runs a program to its end with the watcher loaded into it and its children. Any process that the watcher
// does not reach is followed through cuDNN's API log. Throws InputError if the program cannot start.
Captured capture(const Strings& command, const CaptureOptions& options = {});

// A sentence or two on how much was seen and checked.
std::string coverage_text(const Captured& captured);

}  // namespace dnnrepro
