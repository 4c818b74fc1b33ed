#include <nlohmann/json.hpp>
#include <set>

#include "cli/select.hpp"
#include "cli/shared_flags.hpp"
#include "model/case/print.hpp"
#include "results/knowledge/measured.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kColumn = 8;

std::string_view cell(Measured outcome) {
  return outcome == Measured::not_run        ? "-"
         : outcome == Measured::imprecise    ? "impr."
         : outcome == Measured::inconclusive ? "inconc."
                                             : name_of(outcome);
}

std::string table_of(const Strings& ids) {
  size_t width = 0;
  for (const std::string& id : ids) width = std::max(width, id.size());
  std::string text(width, ' ');
  std::set<std::string> machines;
  for (const MeasuredRelease& release : measurements().releases) {
    text += fmt::format("{:>{}}", release.version.text(), kColumn);
    for (const std::string& gpu : split(release.gpu, ','))
      machines.insert(fmt::format("{} with driver {}", trim(gpu), release.driver));
  }
  for (const std::string& id : ids) {
    text += fmt::format("\n{:<{}}", id, width);
    for (const Measured outcome : measurements().cases.at(id))
      text += fmt::format("{:>{}}", cell(outcome), kColumn);
  }
  return fmt::format("{}\n\nMeasured on: {}. A dash is a case that was not run.\n", text,
                     join(Strings(machines.begin(), machines.end()), "; "));
}

Json table_json(const Strings& ids) {
  Json table{{"releases", Json::array()}, {"gpus", Json::object()}, {"cases", Json::array()}};
  const std::vector<MeasuredRelease>& releases = measurements().releases;
  for (const MeasuredRelease& release : releases) {
    table["releases"].push_back(release.version.text());
    table["gpus"][release.version.text()] = release.gpu;
  }
  for (const std::string& id : ids) {
    Json outcomes = Json::object();
    for (size_t i = 0; i < releases.size(); ++i) {
      if (const Measured outcome = measurements().cases.at(id)[i]; outcome != Measured::not_run)
        outcomes[releases[i].version.text()] = name_of(outcome);
    }
    table["cases"].push_back({{"id", id}, {"outcomes", outcomes}});
  }
  return table;
}

class ReleasesCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.push_back({"CASE", "", "a built-in ID, an ID prefix or a glob", &names_});
    json_.declare(flags);
  }

  int run() override {
    Strings ids;
    if (names_.empty()) std::ranges::copy(measurements().cases | std::views::keys, std::back_inserter(ids));
    for (const Case& c : names_.empty() ? std::vector<Case>() : select_cases(names_, true)) {
      if (measurements().cases.contains(c.id) && is_built_in(c)) ids.push_back(c.id);
    }
    if (ids.empty())
      reject(
          "none of these cases has been measured; `dnnrepro run CASE --cudnn 9.19 --cudnn latest` does that "
          "here");
    json_.write(table_json(ids));
    if (json_.path == "-") return kExitFine;
    const auto is_sound = [](const std::string& id) {
      return std::ranges::none_of(measurements().cases.at(id), is_fault);
    };
    const auto left_out = static_cast<int64_t>(names_.empty() ? std::erase_if(ids, is_sound) : 0);
    write_file("-", table_of(ids) +
                        (left_out == 0 ? ""
                                       : fmt::format("{} that no release gets wrong can be shown by name.\n",
                                                     counted(left_out, "other case"))));
    return kExitFine;
  }

 private:
  // A file of the user's may take a built-in case's ID.
  bool is_built_in(const Case& c) {
    if (built_in_.empty()) {
      for (const Case& each : select_cases({"*"}, true)) built_in_.emplace(each.id, fingerprint(each));
    }
    return built_in_[c.id] == fingerprint(c);
  }

  Strings names_;
  JsonFlag json_;
  std::map<std::string, std::string> built_in_;  // fingerprints by ID
};

const bool kReleasesRegistered = register_command<ReleasesCommand>(
    85, "releases", "prints what the built-in cases did on each measured cuDNN release",
    {"dnnrepro releases", "dnnrepro releases attention/nan-dq"});

}  // namespace
}  // namespace dnnrepro
