#pragma once

#include <map>
#include <memory>

#include "explain/preload/protocol.hpp"
#include "import/record_readings.hpp"
#include "model/case/schema.hpp"
#include "model/plan/readbacks.hpp"

namespace dnnrepro {

// One of a case's tensors, where a call has it. Its address is symbolic.
struct PlacedTensor {
  TensorSpec spec;
  Argument::Pointer pointer;
  bool written;              // by this call; a backward call only reads the forward call's outputs
  bool overwritten = false;  // an input in whose place the call puts an output
};

// All the calls of a program that have one description, as a reader understood the first.
struct CallKind {
  Call call{};  // without its memory
  watcher::Pointers pointers{};
  watcher::Operands operands{};
  Version cudnn{};
  int gpu = 0;
  std::string pci{};
  uint64_t context = 0;
  bool recorded = false;  // into a CUDA graph, so that it runs later
  bool warms_up = false;  // it is recorded with made-up pointers, and never runs
  bool followed = false;  // the watcher's kernels run before and after it

  std::string op{};
  RecordReading read{};
  std::optional<Case> c{};              // of this call alone, with generated data
  std::optional<LiveTensors> unread{};  // for a call that no case can hold, whose tensors are still scanned
  Readbacks readbacks{};
  std::vector<PlacedTensor> tensors{};
  std::string breach{};     // how its data breaks cuDNN's contract
  std::string misplaced{};  // how one of its pointers does
  bool backward = false;

  // For the operands' regions: their tensors' names, and a bit for each that is of these sorts.
  Strings region_names{};
  watcher::Word output_regions = 0;
  watcher::Word input_regions = 0;
  watcher::Word mask_regions = 0;

  uint64_t watchers_task = 0;  // see watcher::Report
  size_t layer = 0;            // a hash of the pass and of Op::layer
  // Hashes, each finer than the last.
  size_t workload = 0;  // equal for the calls of one case, forward and backward
  size_t task = 0;      // and that compute the same outputs
  size_t identity = 0;  // and with the same engine

  const LiveTensors* live() const {
    return unread ? &*unread : read.call && read.call->live ? &*read.call->live : nullptr;
  }
  // Another engine at the same task, as an autotuner tries them.
  bool is_other_engine_for(const CallKind& other) const {
    return c && task == other.task && identity != other.identity;
  }
  int64_t tensor_bytes() const;
  bool is_updated(const PlacedTensor& input) const;  // as running statistics are
  // Whether the operands' link in this place is one that its forward call has too.
  bool is_link(size_t place) const;
  // The sample of the batch that a byte of a region belongs to, if its tensor has samples.
  std::optional<int64_t> sample_at(size_t region, int64_t byte) const;
  int64_t workspace_bytes() const;
  std::optional<Ints> numerical_notes() const;  // of its engine
};

// Reads the lengths and constants that the description holds, unless `memory` has newer ones.
CallKind read_kind(Call call, const watcher::Pointers& pointers, const watcher::Operands& operands,
                   const ReadMemory& memory = {});

}  // namespace dnnrepro
