#pragma once

#include "base/files.hpp"
#include "explain/evidence/call_kind.hpp"
#include "explain/evidence/shared_memory.hpp"

namespace dnnrepro {

// The real tensors of one call.
struct Snapshot {
  std::shared_ptr<const CallKind> kind;
  uint64_t ordinal = 0;
  Tensors tensors{};
  std::vector<std::shared_ptr<SharedMemory>> storage{};  // which the tensors borrow
  std::string lacks{};                                   // why some input is not here, though it matters

  int64_t bytes() const;
  // The case with the program's labels and the like, but with no tensors yet.
  Case workload() const;
  // Writes the inputs into a folder, and makes them the case's data. Throws InputError.
  void save_inputs(Case& c, const fs::path& folder, const std::string& prefix = {}) const;
};

// From a copy of what the GPU put into a dump buffer.
Snapshot kept_snapshot(const CallKind& kind, uint64_t ordinal, const std::shared_ptr<SharedMemory>& kept);

}  // namespace dnnrepro
