#include "explain/evidence/other_cudnn.hpp"

namespace dnnrepro {

// A wheel's own library path comes before LD_LIBRARY_PATH, and only preloading comes before that.
Variables variables_to_load(const CudnnCopy& copy) {
  constexpr size_t kMostEntriesOfAWheel = 4;  // a whole environment's packages must stay off the path
  // The loader splits that list at spaces, so such a path is left to its search.
  const fs::path preloaded = has_text(copy.library.native(), " ") ? copy.library.filename() : copy.library;
  Variables variables{{"LD_PRELOAD", preloaded}, {"LD_LIBRARY_PATH", library_path_for(copy)}};
  // Frameworks also open the first wheel on Python's path. One with an __init__.py would hide NVIDIA's other
  // wheels.
  const fs::path nvidia = copy.folder().parent_path().parent_path();
  if (nvidia.filename() == "nvidia" && !is_present(nvidia / "__init__.py") &&
      list_folder(nvidia.parent_path()).size() <= kMostEntriesOfAWheel) {
    const std::string own = environment_variable("PYTHONPATH");
    variables["PYTHONPATH"] = nvidia.parent_path().string() + (own.empty() ? "" : ":" + own);
  }
  return variables;
}

std::string stray_library_in(const Captured& run, const CudnnCopy& copy) {
  for (const fs::path file : run.libraries) {
    if (real_path(copy.folder() / file.filename()) != real_path(file) &&
        real_path(copy.library).parent_path() != real_path(file).parent_path())
      return fmt::format("the program loaded {} too", file.string());
  }
  return {};
}

}  // namespace dnnrepro
