#pragma once

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "doctor/rules/installation.hpp"

namespace dnnrepro {

using Folders = std::vector<fs::path>;

struct LoaderState {
  Folders before{};  // searched before the cuDNN's own folder
  Folders after{};   // and after it, before the system's
  Strings mapped{};  // files that a process really had open; these override the search order
  int cuda_major = 0;
};

// Where the dynamic loader looks for this library's parts by default, given a program's LD_LIBRARY_PATH.
LoaderState loader_for(const fs::path& library, const Folders& library_path);

Installation inspect_installation(const fs::path& library, const LoaderState& loader);

// Tries the version stamped in the file, then its resolved name, then the files and the package around it.
std::optional<Version> cudnn_file_version(const fs::path& library);

// The file that stands for `name` ("libcudnn_ops"); empty if there is none.
fs::path mapped_file(const Strings& mapped, const std::string& name);

Folders folders_in(std::string_view search_path);  // "a:b"
// `name`.so.`major` in the first folder that has it. With major 0, any version.
fs::path find_library(const Folders& folders, const std::string& name, int major);

}  // namespace dnnrepro
