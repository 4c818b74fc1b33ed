#include "explain/blame/own_data.hpp"

#include <set>

#include "base/own_files.hpp"
#include "base/path_text.hpp"
#include "base/pattern.hpp"
#include "model/case/npy.hpp"

namespace dnnrepro {

Strings files_of(const Case& c) {
  Strings names;
  for (const auto& [name, data] : c.data) {
    if (data.kind == Data::Kind::file) names.push_back(name);
  }
  return names;
}

Strings own_data_of(const Case& c, const std::optional<Shrunk>& shrunk) {
  std::set<std::string> names;
  for (const Case* each : {&c, shrunk && shrunk->boundary ? &shrunk->boundary->passing : &c}) {
    for (const auto& [name, data] : each->data) {
      if (data.kind == Data::Kind::file || data.kind == Data::Kind::values || data.kind == Data::Kind::cycle)
        names.insert(name);
    }
    if (each->params.contains("labels")) names.emplace("labels");
  }
  return {names.begin(), names.end()};
}

void remove_earlier_data(const fs::path& folder, const std::vector<Case>& kept) {
  std::set<fs::path> in_use;
  for (const Case& c : kept) {
    for (const std::string& name : files_of(c)) in_use.insert(real_path(c.data.at(name).path));
  }
  const std::string earlier = try_read_file(folder / "report.md").value_or("");
  if (!earlier.starts_with("# cuDNN")) return;
  for (const Match& named : find_matches(earlier, R"re(\{file: "?([\w-]{1,100}\.npy)"?\})re")) {
    const fs::path file = folder / named.groups[0];
    if (!in_use.contains(real_path(file)) && is_replaceable(file, {FileKind::tensor}))
      std::remove(file.c_str());
  }
}

std::string own_data_sentence(const Strings& names) {
  if (names.empty()) return "The report holds no real tensor: all its data is generated.";
  return fmt::format("The report holds the values that were given for {}. Make sure that they may be shared.",
                     join(names));
}

std::string keep_data_files(Shrunk& shrunk, const fs::path& folder) {
  std::map<std::string, std::string> moved;
  const auto keep = [&](Case& c, const char* prefix) {
    for (const std::string& name : files_of(c)) {
      std::string& path = c.data.at(name).path;
      if (!moved.contains(path)) {
        const fs::path copy = fs::absolute(folder / (prefix + name + ".npy")).lexically_normal();
        make_folder(folder);
        write_own_file(copy, FileKind::tensor, read_npy_bytes(path));
        moved[path] = copy;
      }
      path = moved[path];
    }
  };
  try {
    keep(shrunk.smallest, "");
    if (shrunk.boundary) keep(shrunk.boundary->passing, "passing-");
  } catch (const InputError& error) {
    return error.what();
  }
  for (std::string* text : {&shrunk.result.case_json, &shrunk.result.inline_case, &shrunk.result.rerun}) {
    for (const auto& [from, to] : moved) *text = replace_all(*text, path_text(from), path_text(to));
  }
  return {};
}

}  // namespace dnnrepro
