#include "doctor/machine/python.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/process.hpp"
#include "doctor/machine/elf_file.hpp"
#include "doctor/machine/installation.hpp"
#include "results/knowledge/files.hpp"
#include "run/gpu/locate.hpp"

namespace dnnrepro {
namespace {

Folders package_folders(const std::string& program) {
  const std::string mark = "package folder: ";
  const Finished asked =
      run_process({program, "-c", "import sys\nfor p in sys.path: print('" + mark + "' + p)"}, {}, 20);
  if (asked.status != 0 || !has_text(asked.out, mark)) {
    reject("--python: {} did not answer as a Python interpreter does ({}){}", printable(program),
           asked.status ? describe_exit(*asked.status) : "it ran out of time",
           asked.err.empty() ? "" : ": " + printable(asked.err.substr(0, 300)));
  }
  Folders folders;
  for (const std::string& line : split(asked.out, '\n')) {
    if (line.starts_with(mark) && line.size() > mark.size()) folders.emplace_back(line.substr(mark.size()));
  }
  return folders;
}

struct Distribution {
  fs::path folder;  // torch-2.5.1.dist-info
  std::string version;
};

// Those in the first folder that has any, as Python would import them.
std::vector<Distribution> distributions_named(const Folders& packages, const std::string& names) {
  std::vector<Distribution> found;
  for (const fs::path& folder : packages) {
    for (const fs::path& entry : list_folder(folder)) {
      if (entry.extension() != ".dist-info" && entry.extension() != ".egg-info") continue;
      const std::string version =
          first_group(lower(entry.stem().native()), "^(?:" + names + R"()-(\d[^-]{0,60}))");
      if (!version.empty()) found.push_back({entry, version});
    }
    if (!found.empty()) break;
  }
  return found;
}

fs::path packaged_cudnn(const Folders& packages) {
  for (const fs::path& folder : packages) {
    fs::path library = find_library(
        {folder / "nvidia/cudnn/lib", folder / "nvidia/cu13/lib", folder / "torch/lib"}, "libcudnn", 0);
    if (!library.empty()) return library;
  }
  return {};
}

// Follows the dynamic loader's order of search.
void predict_cudnn(Framework& framework, const ElfFile& binary, int major) {
  const Folders library_path = folders_in(environment_variable("LD_LIBRARY_PATH"));
  std::vector<std::pair<const char*, Folders>> order{{"LD_LIBRARY_PATH", library_path},
                                                     {"the framework's own library path", binary.run_path},
                                                     {"the system's folders", system_library_folders()}};
  if (binary.run_path_wins) std::swap(order[0], order[1]);
  for (const fs::path preloaded : split(replace_all(environment_variable("LD_PRELOAD"), " ", ":"), ':')) {
    if (preloaded.filename().native().starts_with("libcudnn.so"))
      order.insert(order.begin(), {"LD_PRELOAD", {preloaded.parent_path()}});
  }
  for (const auto& [why, folders] : order) {
    const fs::path library = find_library(folders, "libcudnn", major);
    if (library.empty()) continue;
    LoaderState loader = loader_for(library, library_path);
    loader.after.insert(loader.after.end(), binary.run_path.begin(), binary.run_path.end());
    loader.cuda_major = framework.cuda ? framework.cuda->major() : 0;
    framework.loads = inspect_installation(library, loader);
    framework.cudnn = Release::of(framework.loads->version());
    framework.why = why;
    return;
  }
}

void read_binaries(Framework& framework, const KnowledgeRow& files, const fs::path& packages) {
  for (const std::string& name : files.texts("binaries")) {
    const std::optional<ElfFile> binary = read_elf(packages / name);
    if (!binary) continue;
    const std::string needed = join(binary->needed, " ");
    if (!framework.cuda)
      framework.cuda =
          Release::parse(first_group(name + " " + needed, R"((?:xla_cuda|libcudart\.so\.)(\d\d))"));
    const std::optional<Release> linked = Release::parse(first_group(needed, R"(libcudnn\.so\.(\d\d?))"));
    framework.needs_cudnn = linked || (files.is_true("opens_by_name") && framework.cuda);
    if (!framework.needs_cudnn) continue;
    const std::optional<Release>& wanted = linked ? linked : framework.built_for;
    return predict_cudnn(framework, *binary, wanted ? wanted->major() : 0);
  }
}

Framework installed_framework(const KnowledgeRow& files, const std::vector<Distribution>& distributions,
                              const fs::path& own_cudnn) {
  const Distribution& first = distributions.front();
  const fs::path packages = first.folder.parent_path();
  Framework framework{.name = files.text("name"),
                      .version = Release::parse(first_group(first.version, "^<v>")),
                      .cuda = Release::parse(first_group(
                          try_read_file(packages / files.text_or_empty("build_file")).value_or(""),
                          R"((?:\ncuda\b[^\n=]{0,30}= |'cuda_version'[,:] )'<v>)")),
                      .own_cudnn = own_cudnn};
  for (const Distribution& distribution : distributions) {
    if (framework.built_for) break;
    framework.built_for =
        Release::parse(first_group(try_read_file(distribution.folder / "METADATA").value_or(""),
                                   R"(Requires-Dist: nvidia-cudnn-cu\d\d[^\n;]{0,30}?[=>~]= ?<v>)"));
  }
  // A released wheel pins a cuDNN or holds one.
  framework.custom_build = !first_group(first.version, "(a0|dev|git)").empty() ||
                           (!framework.built_for && own_cudnn.parent_path() != packages / "torch/lib");
  if (!own_cudnn.empty()) framework.packaged = Release::of(cudnn_file_version(own_cudnn));
  read_binaries(framework, files, packages);
  return framework;
}

}  // namespace

PythonEnvironment inspect_python(const std::string& program) {
  const Folders packages = package_folders(program);
  PythonEnvironment python{.cudnn = packaged_cudnn(packages)};
  for (const KnowledgeRow& files :
       knowledge_rows("support", "framework_files", "name distributions binaries build_file opens_by_name")) {
    const std::vector<Distribution> found = distributions_named(packages, files.text("distributions"));
    if (!found.empty()) python.frameworks.push_back(installed_framework(files, found, python.cudnn));
  }
  return python;
}

}  // namespace dnnrepro
