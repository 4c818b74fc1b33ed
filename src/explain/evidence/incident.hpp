#pragma once

#include "doctor/rules/machine.hpp"
#include "explain/evidence/snapshot.hpp"
#include "import/imported.hpp"

#include <set>

namespace dnnrepro {

// Which call of a program.
struct CallPlace {
  // From 1, among its process's calls that launch work. Any other call has the number of the next such.
  uint64_t ordinal = 0;
  std::string function{};
  std::string op{};
  std::string pass{};
  int process = 0;
  int gpu = 0;  // as that process numbers them
  std::string pci{};
  std::optional<std::string> visible_devices{};  // its CUDA_VISIBLE_DEVICES
  std::string source{};                          // "train.py:20"; for a backward call, of its forward one
  std::string through{};                         // the line in a package by which that came to cuDNN
  std::string module{};                          // PyTorch's name for it
  std::optional<int64_t> rank{};
  int64_t step = 0;  // how often that line had made this call, or the graph had replayed it; 0 if not known
  bool in_graph = false;       // its ordinal is then that of its recording
  uint64_t sequence = 0;       // orders a process's calls, replays included
  bool is_transposed = false;  // a convolution that cuDNN computes as another's gradient
};

// Something that went wrong in a program, with the evidence. Who is to blame is decided elsewhere.
struct Incident {
  enum class Kind {
    failed,         // the call returned a bad status
    faulted,        // the GPU faulted while the call's kernels ran
    crashed,        // the process ended, or hung, inside the call
    earlier_fault,  // the GPU faulted while none of cuDNN's kernels ran
    breach,         // the call's data breaks cuDNN's contract
    wrong,
    nonfinite_input,
    overflow,
    undefined,
    unclear,  // its outputs turned non-finite, and the check could not say why
  };

  Kind kind;
  std::optional<CallPlace> call{};      // for an earlier fault, the first call after it
  std::optional<CallPlace> previous{};  // the last call before it that was sound
  std::shared_ptr<const CallKind> subject{};
  std::shared_ptr<const Snapshot> snapshot{};  // may be null
  std::string detail{};
  std::optional<LoggedFailure> failure{};
  std::string gpu_error{};  // in CUDA's words
  std::optional<GpuMemory> memory{};
  Strings memory_holders{};
  // For a wrong result: how many calls like it were checked and wrong, and how many streams the process used.
  int64_t times_checked = 0;
  int64_t times_wrong = 0;
  int64_t streams = 0;
  int64_t other_wrong_calls = 0;  // distinct ones
  bool tentative = false;         // it is no incident unless a replay shows a defect
  bool only_imprecise = false;    // its error is within the wide limit
  bool survived = false;          // the program went on after it
  bool unseen_work = false;       // some of cuDNN's kernels ran where the watcher could not follow them
};

// How much of a program was looked at.
struct Coverage {
  int64_t seen = 0;                            // calls
  int64_t scanned = 0;                         // those whose outputs were searched for non-finite values
  int64_t in_graphs = 0;                       // those that a CUDA graph replayed
  int64_t sampled = 0;                         // later calls that were compared with the reference too
  int64_t checked = 0;                         // distinct calls that were compared with the reference
  int64_t imprecise = 0;                       // of those
  std::map<std::string, int64_t> unchecked{};  // the other distinct calls, by the reason
  std::set<std::string> checked_ops{};
  bool has_attention_backward = false;
  double nearest = 0;  // the largest error of those that were not wrong, as a share of its limit

  int64_t unchecked_count() const {
    int64_t count = 0;
    for (const auto& [reason, calls] : unchecked) count += calls;
    return count;
  }
};

}  // namespace dnnrepro
