#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// One library that a cuDNN consists of or needs, and the file that stands for it.
struct LibraryFile {
  std::string name{};  // "libcudnn_ops"
  fs::path file{};     // links resolved; empty if there is none
  std::optional<Version> version{};
  bool mapped = false;    // a process had it open; otherwise the loader's search order points to it
  bool absent = false;    // the cuDNN's own folder has no such file
  bool borrowed = false;  // the file in use is not the one in that folder
};

// The files behind one libcudnn.so.N.
struct Installation {
  fs::path folder{};
  int major = 0;
  std::vector<LibraryFile> parts{};         // libcudnn first, then its sub-libraries
  std::vector<LibraryFile> dependencies{};  // cuBLASLt, NVRTC and zlib

  // What cudnnGetVersion answers: the version of the sub-library that holds it.
  std::optional<Version> version() const {
    for (const LibraryFile& part : parts) {
      if (part.version && (part.name == "libcudnn_graph" || part.name == "libcudnn_ops_infer"))
        return part.version;
    }
    return parts.empty() ? std::nullopt : parts.front().version;
  }
};

}  // namespace dnnrepro
