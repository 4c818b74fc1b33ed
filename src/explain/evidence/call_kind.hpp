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
  Version cudnn{};
  int gpu = 0;
  std::string pci{};
  bool recorded = false;  // into a CUDA graph, so that it runs later, unseen
  bool followed = false;  // the watcher's kernels run before and after it

  std::string op{};
  RecordReading read{};
  std::optional<Case> c{};  // of this call alone, with generated data
  std::optional<LiveTensors>
      unread_graph{};  // for a graph that no case can hold, whose tensors are still scanned
  Readbacks readbacks{};
  std::vector<PlacedTensor> tensors{};
  std::string breach{};     // how its data breaks cuDNN's contract
  std::string misplaced{};  // how one of its pointers does
  bool backward = false;

  // What the reader read: constants, lengths and labels, by their addresses.
  std::map<uint64_t, std::pair<Argument::Pointer, std::string>> values{};
  std::vector<watcher::Region> regions{};  // to scan and to keep; empty if it cannot be scanned
  Strings region_names{};

  // Hashes, each finer than the last.
  size_t workload = 0;  // equal for the calls of one case, forward and backward
  size_t task = 0;      // and that compute the same outputs
  size_t identity = 0;  // and with the same engine

  const LiveTensors* live() const {
    return unread_graph ? &*unread_graph : read.call && read.call->live ? &*read.call->live : nullptr;
  }
  // cudnn-frontend records each new plan into a graph that it never runs, with pointers that it makes up.
  bool is_warm_up() const { return recorded && !misplaced.empty(); }
  // Another engine at the same task, as an autotuner tries them.
  bool is_other_engine_for(const CallKind& other) const {
    return c && task == other.task && identity != other.identity;
  }
  int64_t tensor_bytes() const;
};

CallKind read_kind(Call call, const watcher::Pointers& pointers, const ReadMemory& memory);

}  // namespace dnnrepro
