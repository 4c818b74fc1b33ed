#pragma once

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace dnnrepro {

// A cuDNN on disk. Nothing here loads it.
struct CudnnCopy {
  fs::path library;  // libcudnn.so.N
  // "--cudnn", "Python environment", "conda", "LD_LIBRARY_PATH", "system" or "CUDA folder"
  std::string origin;
  std::optional<Version> version{};  // from the file's name, or the header or package beside it

  fs::path folder() const { return library.parent_path(); }
  std::string text() const;
};

// The cuDNN in a lib folder, its prefix, or a Python environment.
std::optional<CudnnCopy> cudnn_in(const fs::path& place, const std::string& origin);
// The same, for --cudnn. Throws InputError if there is none.
CudnnCopy chosen_cudnn(const fs::path& place);

// Every copy on this machine, in order of preference: first that of the Python environment that dnnrepro is
// installed in, then the active environment's.
std::vector<CudnnCopy> find_cudnn_copies();

// The folders in which the dynamic loader looks by itself.
std::vector<fs::path> system_library_folders();
// A worker's LD_LIBRARY_PATH: the copy's folder, its package's siblings, then what is set now.
std::string library_path_for(const CudnnCopy& copy);

}  // namespace dnnrepro
