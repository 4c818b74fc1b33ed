#include "doctor/machine/installation.hpp"

#include <fmt/core.h>

#include <set>

#include "doctor/machine/elf_file.hpp"
#include "doctor/rules/support_table.hpp"
#include "run/gpu/locate.hpp"

namespace dnnrepro {
namespace {

constexpr std::string_view kPartPrefix = "libcudnn_";

// "libcudnn_ops" for libcudnn_ops.so.9.14.0.
std::string library_stem(const fs::path& file) {
  const std::string name = file.filename();
  return name.substr(0, name.find(".so"));
}

std::string library_suffix(const fs::path& file) {
  const std::string name = file.filename();
  const size_t at = name.find(".so.");
  return at == std::string::npos ? "" : name.substr(at + 4);
}

int library_major(const fs::path& file) {
  return Version::parse(library_suffix(file)).value_or(Version{}).major;
}

bool leads_to_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::optional<Version> version_in_file(const fs::path& real) {
  if (const auto stamped = stamped_cudnn_version(real)) return stamped;
  const std::string suffix = library_suffix(real);
  return has_text(suffix, ".") ? Version::parse(suffix) : std::nullopt;
}

// The sub-libraries that a small library opens by name. Newer releases add some that no table lists.
Strings parts_named_in(const fs::path& library) {
  const std::string bytes = leads_to_file(library) ? try_read_file(library).value_or("") : "";
  Strings names;
  for (size_t at = bytes.find(kPartPrefix); at != std::string::npos; at = bytes.find(kPartPrefix, at + 1)) {
    const size_t end = bytes.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at);
    if (end != std::string::npos && end > at + kPartPrefix.size() && bytes.compare(end, 3, ".so") == 0) {
      names.push_back(bytes.substr(at, end - at));
    }
  }
  return names;
}

Strings required_parts(const fs::path& library, int major) {
  Strings names = support_entry("sub_libraries", std::to_string(major));
  // A library that opens no other, as the stand-in does, is complete by itself.
  if (names.empty() || (read_elf(library) && parts_named_in(library).empty())) return {};
  for (std::string& name : names) name.insert(0, kPartPrefix);
  return names;
}

// cuDNN 9 asks for libcudnn_ops.so.9.19.0 in every folder before it asks any for libcudnn_ops.so.9.
fs::path predicted_part(const Folders& search, const std::string& name, int major,
                        const std::optional<Version>& version) {
  if (major >= 9 && version) {
    for (const fs::path& folder : search) {
      fs::path exact = folder / fmt::format("{}.so.{}", name, version->text());
      if (leads_to_file(exact)) return exact;
    }
  }
  return find_library(search, name, major);
}

LibraryFile library_in_use(const std::string& name, const Strings& mapped, const fs::path& predicted) {
  const fs::path open = mapped_file(mapped, name);
  const fs::path& file = open.empty() ? predicted : open;
  return {.name = name, .file = file.empty() ? file : real_path(file), .mapped = !open.empty()};
}

Folders joined_folders(std::initializer_list<Folders> lists) {
  Folders all;
  for (const Folders& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::vector<LibraryFile> dependencies_of(const Installation& installation, const LoaderState& loader) {
  const fs::path ops =
      find_library({installation.folder}, installation.major == 8 ? "libcudnn_ops_infer" : "libcudnn_ops", 0);
  const Folders search = joined_folders({loader.before,
                                         {installation.folder},
                                         loader.after,
                                         read_elf(ops).value_or(ElfFile{}).run_path,
                                         system_library_folders()});
  std::vector<LibraryFile> files;
  for (const auto& [name, major] :
       {std::pair{"libcublasLt", loader.cuda_major}, {"libnvrtc", loader.cuda_major}, {"libz", 1}}) {
    files.push_back(library_in_use(name, loader.mapped, find_library(search, name, major)));
  }
  return files;
}

}  // namespace

fs::path mapped_file(const Strings& mapped, const std::string& name) {
  for (const std::string& file : mapped) {
    if (library_stem(file) == name) return file;
  }
  return {};
}

LoaderState loader_for(const fs::path& library, const Folders& library_path) {
  const bool own_folder_wins = read_elf(library).value_or(ElfFile{}).run_path_wins;
  return own_folder_wins ? LoaderState{.after = library_path} : LoaderState{.before = library_path};
}

Folders folders_in(std::string_view search_path) {
  const Strings names = split(search_path, ':');
  return {names.begin(), names.end()};
}

fs::path find_library(const Folders& folders, const std::string& name, int major) {
  for (const fs::path& folder : folders) {
    fs::path usual = folder / fmt::format("{}.so.{}", name, major);
    if (major != 0 && leads_to_file(usual)) return usual;
    fs::path newest;
    for (const fs::path& file : list_folder(folder)) {
      if (!file.filename().native().starts_with(name + ".so.") || !leads_to_file(file)) continue;
      const int found = library_major(file);
      if ((major == 0 || found == major) && found > library_major(newest)) newest = file;
    }
    if (!newest.empty()) return newest;
  }
  return {};
}

std::optional<Version> cudnn_file_version(const fs::path& library) {
  const fs::path real = real_path(library);
  if (const auto own = version_in_file(real)) return own;
  std::set<Version> neighbours;
  for (const char* name : {"graph", "ops", "adv", "ops_infer", "adv_infer"}) {
    const fs::path file =
        real.parent_path() / fmt::format("{}{}.so.{}", kPartPrefix, name, library_major(real));
    if (!leads_to_file(file) || real_path(file).parent_path() != real.parent_path()) continue;
    if (const auto version = version_in_file(real_path(file))) neighbours.insert(*version);
  }
  if (neighbours.size() > 1) return std::nullopt;
  if (neighbours.size() == 1) return *neighbours.begin();
  const std::optional<CudnnCopy> copy = cudnn_in(real.parent_path(), "");
  const bool same_major = copy && copy->version && copy->version->major == library_major(real);
  return same_major ? copy->version : std::nullopt;
}

Installation inspect_installation(const fs::path& library, const LoaderState& loader) {
  Installation installation{.folder = library.parent_path(), .major = library_major(library)};
  const Folders own{installation.folder};
  const Folders search = joined_folders({loader.before, own, loader.after, system_library_folders()});
  const std::optional<Version> version = cudnn_file_version(library);
  installation.parts.push_back(
      {"libcudnn", real_path(library), version, !mapped_file(loader.mapped, "libcudnn").empty()});

  const Strings required = required_parts(library, installation.major);
  Strings names = required;
  for (const std::string& file : loader.mapped) names.push_back(library_stem(file));
  for (const fs::path& file : list_folder(installation.folder)) names.push_back(library_stem(file));
  for (const std::string& name : parts_named_in(find_library(own, "libcudnn_graph", installation.major))) {
    names.push_back(name);
  }

  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!name.starts_with(kPartPrefix) || !seen.insert(name).second) continue;
    LibraryFile part =
        library_in_use(name, loader.mapped, predicted_part(search, name, installation.major, version));
    if (part.file.empty() && !contains(required, name)) continue;
    const fs::path home = predicted_part(own, name, installation.major, version);
    part.absent = home.empty();
    part.borrowed = !part.file.empty() && (part.absent || real_path(home) != part.file);
    if (!part.file.empty()) part.version = cudnn_file_version(part.file);
    installation.parts.push_back(std::move(part));
  }
  if (!required.empty()) installation.dependencies = dependencies_of(installation, loader);
  return installation;
}

}  // namespace dnnrepro
