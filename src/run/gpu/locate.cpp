#include "run/gpu/locate.hpp"

#include <glob.h>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/pattern.hpp"
#include "base/process.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kShimPrefix = "libcudnn.so.";

// `pattern` may hold wildcards; `base` is taken literally.
std::vector<fs::path> matching(const fs::path& base, const std::string& pattern) {
  std::string literal;
  for (const char c : base.string())
    literal += contains(std::string_view("*?[\\"), c) ? std::string{'\\', c} : std::string{c};
  glob_t found{};
  std::vector<fs::path> paths;
  if (glob((fs::path(literal) / pattern).c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::optional<Version> version_in_header(const fs::path& header) {
  const std::string text = try_read_file(header).value_or("");
  const auto number = [&](const std::string& part) {
    return first_group(text, "#define CUDNN_" + part + R"( +(\d+))");
  };
  const Strings parts{number("MAJOR"), number("MINOR"), number("PATCHLEVEL")};
  return contains(parts, "") ? std::nullopt : Version::parse(join(parts, "."));
}

std::optional<Version> version_on_disk(const fs::path& library) {
  const fs::path real = real_path(library);
  const std::string name = real.filename();
  const std::string digits = name.starts_with(kShimPrefix) ? name.substr(kShimPrefix.size()) : "";
  if (split(digits, '.').size() >= 3) return Version::parse(digits);
  const std::optional<Version> version =
      version_in_header(real.parent_path().parent_path() / "include/cudnn_version.h");
  return version && library.extension() == fmt::format(".{}", version->major) ? version : std::nullopt;
}

std::optional<CudnnCopy> cudnn_in_folder(const fs::path& folder, const std::string& origin) {
  for (int major = 12; major >= 5; --major) {
    const fs::path library =
        fs::absolute(folder / fmt::format("{}{}", kShimPrefix, major)).lexically_normal();
    if (is_present(library)) return CudnnCopy{library, origin, version_on_disk(library)};
  }
  return std::nullopt;
}

// The prefix of the first python3 on PATH, unless that is the system's own.
fs::path python_on_path() {
  for (const std::string& folder : split(environment_variable("PATH"), ':')) {
    if (!is_present(fs::path(folder) / "python3")) continue;
    return folder == "/usr/bin" || folder == "/bin" ? fs::path()
                                                    : fs::path(folder + "/").parent_path().parent_path();
  }
  return {};
}

const Strings kPackageFolders{"lib*/python3*/*-packages/nvidia/cudnn/lib",
                              "lib*/python3*/*-packages/nvidia/cu1[0-9]/lib",
                              "lib*/python3*/*-packages/torch/lib"};

std::optional<CudnnCopy> first_cudnn(const fs::path& base, const Strings& patterns,
                                     const std::string& origin) {
  for (const std::string& pattern : patterns) {
    for (const fs::path& folder : matching(base, pattern)) {
      if (auto copy = cudnn_in_folder(folder, origin)) return copy;
    }
  }
  return std::nullopt;
}

// The prefix of the Python whose packages a virtual environment also sees; empty if it sees none.
fs::path inherited_prefix(const fs::path& venv) {
  const std::string settings = try_read_file(venv / "pyvenv.cfg").value_or("");
  if (!first_match(settings, "(?m)^include-system-site-packages = true$")) return {};
  return fs::path(first_group(settings, "(?m)^home = (.*)")).parent_path();
}

// The cuDNN of the Python environment that the wheel was installed in. pip puts this program into its bin
// folder, so no variable has to name it, and the programs that we start inherit none.
std::optional<CudnnCopy> cudnn_of_own_environment() {
  const std::string origin = "Python environment";
  const fs::path prefix = real_path("/proc/self/exe").parent_path().parent_path();
  if (matching(prefix, "lib*/python3*/*-packages/dnnrepro/__main__.py").empty()) return std::nullopt;
  if (auto copy = first_cudnn(prefix, kPackageFolders, origin)) return copy;
  if (is_folder(prefix / "conda-meta")) return cudnn_in_folder(prefix / "lib", "conda");
  const fs::path inherited = inherited_prefix(prefix);
  if (inherited.empty()) return std::nullopt;
  // Debian's pip installs below /usr/local for the Python in /usr.
  if (auto copy = first_cudnn(inherited / "local", kPackageFolders, origin)) return copy;
  return first_cudnn(inherited, kPackageFolders, origin);
}

}  // namespace

std::string CudnnCopy::text() const {
  return fmt::format("{} in {} ({})", version ? version->text() : library.filename().string(),
                     folder().string(), origin);
}

std::optional<CudnnCopy> cudnn_in(const fs::path& place, const std::string& origin) {
  if (!is_folder(place))
    return is_present(place) && place.filename().string().starts_with("libcudnn.so")
               ? cudnn_in_folder(fs::absolute(place).parent_path(), origin)
               : std::nullopt;
  if (auto copy = cudnn_in_folder(place, origin)) return copy;
  if (auto copy = first_cudnn(place, kPackageFolders, origin)) return copy;
  return first_cudnn(
      place,
      {"lib", "lib64", "lib/*-linux-gnu", "targets/*/lib", "cudnn/lib", "nvidia/cudnn/lib", "torch/lib"},
      origin);
}

CudnnCopy chosen_cudnn(const fs::path& place) {
  if (!is_present(place)) reject("--cudnn: {} does not exist", place.string());
  if (auto copy = cudnn_in(place, "--cudnn")) return *copy;
  reject("--cudnn: there is no libcudnn.so.N in {}, in its lib folder or among its Python packages",
         place.string());
}

std::vector<fs::path> system_library_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& file : matching(system_path("/etc"), "ld.so.conf.d/*.conf")) {
    for (const std::string& line : split(try_read_file(file).value_or(""), '\n')) {
      if (trim(line).starts_with('/')) folders.push_back(system_path(trim(line)));
    }
  }
  for (const fs::path& folder : matching(system_path("/usr"), "lib/*-linux-gnu")) folders.push_back(folder);
  for (const char* folder : {"/usr/lib64", "/usr/lib"}) folders.push_back(system_path(folder));
  return folders;
}

std::vector<CudnnCopy> find_cudnn_copies() {
  std::vector<CudnnCopy> copies;
  const auto add = [&](const std::optional<CudnnCopy>& copy) {
    const auto same = [&](const CudnnCopy& other) {
      return real_path(other.library) == real_path(copy->library);
    };
    if (copy && std::ranges::none_of(copies, same)) copies.push_back(*copy);
  };
  add(cudnn_of_own_environment());
  const fs::path venv = environment_variable("VIRTUAL_ENV");
  const fs::path conda = environment_variable("CONDA_PREFIX");
  const fs::path home = environment_variable("HOME");
  for (const fs::path& prefix : {venv, conda, python_on_path()}) {
    if (!prefix.empty()) add(first_cudnn(prefix, kPackageFolders, "Python environment"));
  }
  if (!conda.empty()) add(cudnn_in_folder(conda / "lib", "conda"));
  for (const fs::path& prefix :
       {home / ".local", system_path("/usr/local")}) {  // where pip installs without an environment
    if (venv.empty() && conda.empty()) add(first_cudnn(prefix, kPackageFolders, "Python environment"));
  }
  for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH"), ':'))
    add(cudnn_in_folder(folder, "LD_LIBRARY_PATH"));
  for (const fs::path& folder : system_library_folders()) add(cudnn_in_folder(folder, "system"));
  std::vector<fs::path> toolkits = matching(system_path("/usr/local"), "cuda*");
  if (const std::string named = environment_variable("CUDA_HOME"); !named.empty())
    toolkits.insert(toolkits.begin(), system_path(named));
  for (const fs::path& toolkit : toolkits) add(cudnn_in(toolkit, "CUDA folder"));
  return copies;
}

std::string library_path_for(const CudnnCopy& copy) {
  Strings folders{copy.folder()};
  const fs::path packages = copy.folder().parent_path().parent_path();
  if (packages.filename() == "nvidia") {
    for (const char* sibling : {"cublas/lib", "cuda_nvrtc/lib", "cu1[0-9]/lib"}) {
      for (const fs::path& folder : matching(packages, sibling)) folders.push_back(folder);
    }
  }
  if (const std::string current = environment_variable("LD_LIBRARY_PATH"); !current.empty())
    folders.push_back(current);
  return join(folders, ":");
}

}  // namespace dnnrepro
