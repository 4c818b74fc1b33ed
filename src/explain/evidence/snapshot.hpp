#pragma once

#include "base/files.hpp"
#include "explain/evidence/call_kind.hpp"
#include "explain/evidence/shared_memory.hpp"

namespace dnnrepro {

// What the watcher kept of one call: files that each start with a watcher::Kept. The GPU keeps everything
// after the call, so then there is none from before it.
struct KeptFiles {
  std::shared_ptr<SharedMemory> before{};
  std::shared_ptr<SharedMemory> after{};
};

// The real tensors of one call.
struct Snapshot {
  std::shared_ptr<const CallKind> kind;
  uint64_t ordinal = 0;
  Tensors tensors{};
  std::vector<std::shared_ptr<SharedMemory>> storage{};  // which the tensors borrow
  std::string lacks{};                                   // why some input is not here, though it matters
  std::string slice{};  // "sample 3, group 2 of 8 of the heads"; empty if whole

  int64_t bytes() const;
  // The case with the program's labels and the like, but with no tensors yet.
  Case workload() const;
  // Writes the inputs into a folder, and makes them the case's data. Throws InputError.
  void save_inputs(Case& c, const fs::path& folder, const std::string& prefix = {}) const;
};

std::shared_ptr<Snapshot> snapshot_of(const std::shared_ptr<const CallKind>& kind, uint64_t ordinal,
                                      const KeptFiles& files);

}  // namespace dnnrepro
