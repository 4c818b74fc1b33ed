#include "cli/shared_flags.hpp"

#include <charconv>
#include <set>

#include "cli/select.hpp"
#include "model/case/schema.hpp"
#include "results/check/verdict.hpp"

namespace dnnrepro {

void CaseFlags::declare(Flags& flags, bool required) {
  flags.push_back({"CASE", "", "an ID, an ID prefix or glob, a YAML file, a folder, or a case written inline",
                   &names, required});
  flags.push_back(
      {"--tag", "T", "only cases with this tag; give it again to take those with any of several", &tags});
  flags.push_back({"--seed", "N", "replaces each case's seed", &seed});
}

std::vector<Case> CaseFlags::select() const {
  Strings wanted = split(lower(join(tags, ",")), ',');
  const bool large = with_large || contains(wanted, "large");
  std::vector<Case> cases = names.empty() ? builtin_cases() : select_cases(names, large);
  if (names.empty() && !large)
    std::erase_if(cases,
                  [&](const Case& c) { return wanted.empty() ? !is_in_default_run(c) : c.has_tag("large"); });
  std::set<std::string> present;
  for (const Case& c : cases) present.insert(c.tags.begin(), c.tags.end());
  if (names.empty()) present.insert("large");
  for (const std::string& tag : wanted) {
    if (present.contains(tag)) continue;
    reject("--tag: no selected case has the tag '{}'; {}", printable(tag),
           present.empty() ? "they have none" : suggest(tag, {present.begin(), present.end()}));
  }
  if (!tags.empty())
    std::erase_if(cases,
                  [&](const Case& c) { return std::ranges::find_first_of(c.tags, wanted) == c.tags.end(); });
  if (cases.empty()) reject("no case is selected");
  for (Case& c : cases) {
    if (!seed) break;
    c.params["seed"] = *seed;
    try {
      normalise(c);
    } catch (const KeyError& error) {
      reject("--seed: {}", error.what());
    }
  }
  return cases;
}

Case CaseFlags::select_one() const {
  const std::vector<Case> cases = select();
  if (cases.size() > 1)
    reject("this command takes one case, and {} were selected: {}, {}{}", cases.size(), cases[0].id,
           cases[1].id, cases.size() > 2 ? ", ..." : "");
  return cases[0];
}

void CaseFlags::require_apart(const std::vector<Case>& cases, const fs::path& folder) const {
  std::set<fs::path> inputs;
  std::set<fs::path> outputs{real_path(folder / "case.yaml")};
  for (const std::string& name : names)
    inputs.insert(real_path(is_folder(name) ? fs::path(name) / "case.yaml" : fs::path(name)));
  for (const Case& c : cases) {
    for (const TensorSpec& spec : tensors_of(c)) {
      if (spec.data.kind == Data::Kind::file) inputs.insert(real_path(spec.data.path));
      outputs.insert(real_path(folder / (spec.name + ".npy")));
    }
  }
  for (const fs::path& path : outputs) {
    if (inputs.contains(path) && is_present(path))
      reject("--out: {} is an input, and could be overwritten; name another folder", path.string());
  }
}

void CaseFlags::require_room_for_reports(const std::vector<Case>& cases, const fs::path& folder) const {
  require_apart(cases, folder);
  for (const Case& c : cases) {
    const fs::path own = cases.size() == 1 ? folder : folder / file_name_for(result_for(c).id);
    if (!is_folder(own)) continue;
    if (own != folder) require_apart(cases, own);
    require_room_for_report(own);
    for (const auto& [name, data] : c.data) {
      if (data.kind == Data::Kind::file) require_replaceable(own / (name + ".npy"), {FileKind::tensor});
    }
  }
}

void MachineFlags::declare(Flags& flags, const std::string& if_several) {
  takes_several_ = !if_several.empty();
  flags.push_back({"--cudnn", "DIR",
                   "the cuDNN to load: its lib folder, its prefix, a Python environment, or a release to "
                   "fetch, such as 9.24 or latest" +
                       (takes_several_ ? "; " + if_several : ""),
                   &cudnns});
  flags.push_back({"--gpu", "N", "the GPU's index; `run`, `bench` and `doctor` also take `all`", &gpu});
  flags.push_back({"--timeout", "S",
                   fmt::format("seconds on the GPU after which a case is a hang (default {})", timeout),
                   &timeout});
  flags.push_back({"--jobs", "N", "cases to prepare and check at once (default: one for each core)", &jobs});
}

RunOptions MachineFlags::options(bool allow_all_gpus) {
  RunOptions options{.timeout_seconds = timeout, .jobs = jobs};
  const auto [stop, error] = std::from_chars(gpu.data(), gpu.data() + gpu.size(), options.gpu);
  const bool is_index = error == std::errc() && stop == gpu.data() + gpu.size() && options.gpu >= 0;
  if (!is_index && !(allow_all_gpus && all_gpus()))
    reject("--gpu: '{}' is not a GPU's index{}", printable(gpu), allow_all_gpus ? " or `all`" : "");
  if (!(timeout > 0)) reject("--timeout: must be above 0");
  if (jobs < 0 || jobs > 1024) reject("--jobs: must be from 1 to 1024, or 0 for one for each core");
  if (cudnns.size() > 1 && !takes_several_) reject("--cudnn: this command takes only one");
  if (std::ranges::any_of(cudnns, names_a_release))
    cudnns = fetch_releases(completed_wheel_source(options.gpu), cudnns);
  if (!cudnns.empty()) options.cudnn = cudnns.front();
  return options;
}

const WheelSource& MachineFlags::completed_wheel_source(int gpu_index) {
  if (wheel_source.cache.empty()) wheel_source.cache = default_wheel_cache();
  if (wheel_source.cuda_major == 0) wheel_source.machine = Runner({.gpu = gpu_index}).environment();
  wheel_source.gpu = gpu_index;
  return wheel_source;
}

void JsonFlag::declare(Flags& flags, bool reads_records) {
  flags.push_back(output_file(
      "--json", "also writes JSON; - is standard output", path,
      reads_records ? FileKinds{FileKind::answer} : FileKinds{FileKind::answer, FileKind::record}));
}

void JsonFlag::write(const Json& value, FileKind kind) const {
  if (!path.empty()) write_file(path, with_marker(kind, json_text(value)));
}

}  // namespace dnnrepro
