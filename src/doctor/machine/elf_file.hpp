#pragma once

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// A shared library's dependencies and search path, read without loading it.
struct ElfFile {
  Strings needed{};
  std::vector<fs::path> run_path{};  // with $ORIGIN filled in
  bool run_path_wins = false;        // DT_RPATH comes before LD_LIBRARY_PATH, and DT_RUNPATH after it
};

// Nothing if it is not a readable 64-bit ELF file.
std::optional<ElfFile> read_elf(const fs::path& library);

// cuDNN's graph, ops and adv libraries export their version as a constant, such as `cudnn_graph_version`.
// In a pip wheel nothing else tells one release's file from another's.
std::optional<Version> stamped_cudnn_version(const fs::path& library);

}  // namespace dnnrepro
