#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/shared_flags.hpp"
#include "results/compare/compare.hpp"
#include "results/compare/host_list.hpp"
#include "results/compare/views.hpp"

namespace dnnrepro {
namespace {

class CompareCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.push_back(
        {"RECORD", "FILE",
         "files from `run --json` or `bench --json`, or folders of them: before and after, or a fleet's",
         &paths_, true});
    flags.push_back(
        {"--fleet", "", "takes two records or folders as equals, as three or more always are", &fleet_});
    flags.push_back(
        {"--nodes", "LIST", "the fleet's nodes, as in gpu[01-64]; one that has no record is dead", &nodes_});
    flags.push_back({"--drain", "",
                     "prints only the nodes to drain, as a host list; the rest goes to standard error",
                     &drain_});
    json_.declare(flags, true);
    flags.push_back(output_file("--junit", "also writes JUnit XML, with a test for each node", junit_,
                                {FileKind::junit}));
    flags.push_back(output_file("--html", "also writes one self-contained page", html_, {FileKind::page}));
  }

  int run() override {
    const bool view_takes_output = contains(Strings{json_.path, junit_, html_}, "-");
    if (drain_ && view_takes_output) reject("--drain takes standard output, so no other output can");
    const Comparison comparison = compare();
    fmt::print(drain_ || view_takes_output ? stderr : stdout, "{}", comparison_text(comparison));
    if (const std::string nodes = drain_list(comparison); drain_ && !nodes.empty()) fmt::print("{}\n", nodes);
    write_outputs({{json_.path, FileKind::answer, [&] { return json_text(comparison_json(comparison)); }},
                   {junit_, FileKind::junit, [&] { return junit_xml(comparison); }},
                   {html_, FileKind::page, [&] { return html_page(comparison); }}});
    return comparison.exit_status();
  }

 private:
  Strings expected_nodes() const {
    try {
      return hosts_in(nodes_);
    } catch (const InputError& error) {
      reject("--nodes: {}; write a host list such as gpu[01-08,12]", error.what());
    }
  }

  Comparison compare() const {
    const Strings nodes = expected_nodes();
    const int64_t folders =
        std::ranges::count_if(paths_, [](const std::string& path) { return is_folder(path); });
    if (paths_.size() == 2 && folders == 2 && !fleet_)
      return compare_fleets(read_fleet({paths_[0]}, nodes), read_fleet({paths_[1]}, nodes));
    PackedRecords records = read_fleet(paths_, nodes);
    return folders > 0 || !nodes.empty() ? compare_nodes(std::move(records))
                                         : compare_packed(std::move(records), fleet_);
  }

  Strings paths_;
  bool fleet_ = false;
  std::string nodes_;
  bool drain_ = false;
  JsonFlag json_;
  std::string junit_;
  std::string html_;
};

const bool kCompareRegistered = register_command<CompareCommand>(
    80, "compare", "says what changed between two records, or which nodes of a fleet are not fine",
    {"dnnrepro compare before.json after.json --html changes.html", "dnnrepro compare nodes/*.json",
     "dnnrepro compare nodes --nodes 'gpu[01-64]' --junit nodes.xml --drain",
     "dnnrepro compare before/nodes after/nodes"});

}  // namespace
}  // namespace dnnrepro
