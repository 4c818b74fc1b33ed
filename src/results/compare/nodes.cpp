// One verdict for each node. docs/reference/upgrades.md gives the rules in words.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "base/pattern.hpp"
#include "results/compare/compare.hpp"
#include "results/compare/host_list.hpp"
#include "results/compare/odd_equipment.hpp"
#include "results/report/facts.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMostReasons = 3;
constexpr const char* kAcrossTheFleet = "across the fleet: ";
// Busy nodes may have to wait some days for their turn.
constexpr std::chrono::days kMostAge{7};
// Among thousands of times a few meet a passing disturbance, so it takes one slow case in ten to drain a
// node.
constexpr size_t kOneSlowCaseIn = 10;

struct NodeFault {
  NodeState state;
  std::string text;
  bool is_own = true;  // so draining the node would help
};

// What is wrong with one case on one GPU.
struct CaseFault {
  NodeState state;
  std::string detail;
};

// The cases of one node that have the same kind of fault.
struct CaseFaults {
  std::set<int64_t> gpus;
  std::set<std::string_view> ids;
  std::string first;
};

struct NodeEvidence {
  std::vector<NodeFault> faults;
  std::map<std::pair<NodeState, bool>, CaseFaults> cases;  // by state, and by whether the whole fleet has it
  std::set<int> gpus_tested;
  std::set<std::string_view> ids;  // of all its results
  std::set<std::string_view> ids_tested;
  std::set<std::string_view> ids_timed;
  std::set<std::string_view> incomparable_times;
  bool was_compared = false;
};

std::string shortened_reason(const std::string& text) {
  constexpr size_t kLongest = 140;
  return text.size() > kLongest ? fmt::format("{:.{}}...", text, kLongest) : text;
}

bool is_live(const PackedRecord& source) {
  return std::ranges::any_of(source.results,
                             [](const PackedResult& result) { return tested_cudnn(*result.common); });
}

// A run is most often interrupted because it hangs, so its first failure or its last result is the clue.
std::string how_far_it_got(const PackedRecord& source) {
  const std::string text = "its run was interrupted after " + counted(std::ssize(source.results), "result");
  if (source.results.empty()) return text;
  const auto failed = std::ranges::find_if(
      source.results, [](const PackedResult& result) { return is_failure(result.common->verdict); });
  if (failed == source.results.end())
    return fmt::format("{}, the last on GPU {}", text, source.results.back().common->gpu);
  const Result& first = *failed->common;
  return fmt::format("{}; GPU {}: {} ({})", text, first.gpu, first.id, shortened_reason(outcome_text(first)));
}

// Why a node is judged without its cases: its record is unusable or interrupted, or no case tested cuDNN.
std::optional<NodeFault> why_silent(const PackedRecord& source) {
  if (!source.unusable.empty()) return NodeFault{NodeState::dead, source.unusable};
  if (source.record.interrupted) return NodeFault{NodeState::unfinished, how_far_it_got(source)};
  if (is_live(source)) return std::nullopt;
  const auto first = std::ranges::find_if(
      source.results, [](const PackedResult& result) { return result.common->id != kGpuCountId; });
  return NodeFault{NodeState::dead, first == source.results.end()
                                        ? "no case ran"
                                        : "no case ran: " + shortened_reason(first->common->reason)};
}

// Nothing if the record does not say.
std::optional<std::chrono::sys_days> day_of(const PackedRecord& source) {
  const std::vector<Match> date = find_matches(source.record.started, R"(^(\d{4})-(\d\d)-(\d\d))");
  if (date.empty()) return std::nullopt;
  const Strings& parts = date[0].groups;
  return std::chrono::year(std::stoi(parts[0])) / std::stoi(parts[1]) / std::stoi(parts[2]);
}

size_t cases_in(const PackedRecord* source) {
  if (source == nullptr) return 0;
  std::set<std::string_view> ids;
  for (const PackedResult& result : source->results) ids.insert(result.common->id);
  return ids.size();
}

// What leads the text of a fault on these GPUs.
std::string place_text(const PackedRecord& source, bool is_common, const Ints& gpus) {
  if (is_common) return kAcrossTheFleet;
  return source.record.environment.gpus.size() > 1 ? gpus_text(gpus) + ": " : "";
}

class NodeJudge {
 public:
  explicit NodeJudge(const Comparison& comparison) : comparison_(comparison) {
    for (const PackedRecord& source : *comparison.records) {
      if (source.earlier) continue;
      ++nodes_;
      if (why_silent(source)) {
        ++silent_nodes_;
      } else {
        working_.try_emplace(&source);
      }
    }
    count_faults();
    for (const Pairing& pairing : comparison.pairings) add_pairing(pairing);
    add_slow_gpus();
    if (comparison.has_nodes()) {
      add_equipment();
      add_stale_records();
      add_partial_runs();
    }
    for (auto& [source, evidence] : working_) add_gaps(*source, evidence);
  }

  NodeVerdict verdict_on(const PackedRecord& source) const {
    if (const std::optional<NodeFault> silence = why_silent(source)) {
      const bool is_common = is_most_of_fleet(silent_nodes_);
      return {&source, silence->state, (is_common ? kAcrossTheFleet : "") + silence->text, !is_common};
    }
    const NodeEvidence& evidence = working_.at(&source);
    std::vector<NodeFault> faults = evidence.faults;
    for (const auto& [kind, cases] : evidence.cases)
      faults.push_back(fault_of_cases(source, kind.first, kind.second, cases, evidence));
    if (faults.empty()) return {&source, NodeState::fine, what_was_tested(source, evidence)};
    std::ranges::stable_sort(faults, {},
                             [](const NodeFault& fault) { return std::pair(!fault.is_own, fault.state); });
    Strings reasons;
    for (size_t i = 0; i < std::min(faults.size(), kMostReasons); ++i) reasons.push_back(faults[i].text);
    if (faults.size() > kMostReasons)
      reasons.push_back(fmt::format("and {} more", faults.size() - kMostReasons));
    return {&source, faults[0].state, join(reasons, "; "), faults[0].is_own};
  }

 private:
  // What most nodes share comes from the job or its arguments, such as a time limit or a wrong list of nodes.
  bool is_most_of_fleet(int64_t nodes) const { return nodes > 1 && 2 * nodes > nodes_; }

  const RecordedGpu& machine_of(const Pairing& pairing) const {
    return comparison_.machines[pairing.machine];
  }

  std::optional<CaseFault> fault_in(const Pairing& pairing) const {
    const Result* result = pairing.after != nullptr ? pairing.after->common.get() : nullptr;
    const NodeState failed =
        result != nullptr && result->observed == Verdict::hang ? NodeState::hung : NodeState::failing;
    // Between two records only a change counts. A node of a fleet has to be right as well.
    if (comparison_.has_nodes() && result != nullptr &&
        result->fails_run(machine_of(pairing).source->record.strict))
      return CaseFault{failed, outcome_text(*result)};
    for (const Difference& difference : pairing.differences) {
      if (difference.kind == ChangeKind::now_skipped)
        return CaseFault{NodeState::untested, difference.detail};
      if (difference.kind == ChangeKind::slower) return CaseFault{NodeState::slow, difference.detail};
      if (is_worse(difference.kind)) return CaseFault{failed, difference.detail};
    }
    return std::nullopt;
  }

  void count_faults() {
    for (const Pairing& pairing : comparison_.pairings) {
      if (!working_.contains(machine_of(pairing).source)) continue;
      CaseCounts& counts = counts_[pairing.id];
      ++counts.gpus;
      if (const std::optional<CaseFault> fault = fault_in(pairing)) ++counts.faults[fault->state];
      if (pairing.after == nullptr) continue;
      const PackedRecord* source = machine_of(pairing).source;
      if (counts.first_node == nullptr) counts.first_node = source;
      counts.on_several_nodes |= counts.first_node != source;
    }
  }

  // A fault on every GPU points to the software. For a slowdown most GPUs are enough, as noise may hide it.
  bool whole_fleet_has(std::string_view id, NodeState state) const {
    const CaseCounts& counts = counts_.at(id);
    const int64_t faults = counts.faults.at(state);
    return counts.on_several_nodes &&
           (state == NodeState::slow ? 2 * faults > counts.gpus : faults == counts.gpus);
  }

  void add_pairing(const Pairing& pairing) {
    const RecordedGpu& machine = machine_of(pairing);
    const auto found = working_.find(machine.source);
    if (found == working_.end()) return;
    NodeEvidence& evidence = found->second;
    if (pairing.after != nullptr && pairing.id != kGpuCountId) evidence.ids.insert(pairing.id);
    if (pairing.timed_against != nullptr) evidence.ids_timed.insert(pairing.id);
    if (pairing.after != nullptr && tested_cudnn(*pairing.after->common)) {
      evidence.gpus_tested.insert(machine.gpu);
      evidence.ids_tested.insert(pairing.id);
      evidence.was_compared |=
          comparison_.fleet() ? counts_.at(pairing.id).on_several_nodes : pairing.ran_on_both_sides;
    }
    if (pairing.incomparable_time != nullptr) evidence.incomparable_times.insert(pairing.id);
    const std::optional<CaseFault> fault = fault_in(pairing);
    if (!fault) return;
    if (pairing.id == kGpuCountId && pairing.after != nullptr) {
      const bool is_common = is_most_of_fleet(counts_.at(pairing.id).faults.at(fault->state));
      evidence.faults.push_back(
          {NodeState::odd, (is_common ? kAcrossTheFleet : "") + pairing.after->common->reason, !is_common});
      return;
    }
    CaseFaults& cases = evidence.cases[{fault->state, whole_fleet_has(pairing.id, fault->state)}];
    if (cases.ids.empty()) cases.first = fmt::format("{} ({})", pairing.id, shortened_reason(fault->detail));
    cases.gpus.insert(machine.gpu);
    cases.ids.insert(pairing.id);
  }

  void add_slow_gpus() {
    const auto is_slow = [](const RecordedGpu& machine) { return !machine.slowdown.empty(); };
    const bool is_common = working_.size() > 1 && 2 * std::ranges::count_if(comparison_.machines, is_slow) >
                                                      std::ssize(comparison_.machines);
    for (const RecordedGpu& machine : comparison_.machines) {
      if (is_slow(machine) && working_.contains(machine.source))
        working_.at(machine.source)
            .faults.push_back({NodeState::slow,
                               place_text(*machine.source, is_common, {machine.gpu}) + machine.slowdown,
                               !is_common});
    }
  }

  // A node has not shown that it is sound until it has run what its peers ran. Another run cures that.
  void add_partial_runs() {
    std::map<std::string_view, size_t> nodes_with;
    size_t most_cases = 0;
    size_t whole_nodes = 0;
    for (const auto& [source, evidence] : working_) {
      for (const std::string_view id : evidence.ids) ++nodes_with[id];
      most_cases = std::max(most_cases, evidence.ids.size());
      whole_nodes += size_t{evidence.gpus_tested.size() >= source->record.environment.gpus.size()};
    }
    std::erase_if(nodes_with, [&](const auto& entry) { return 2 * entry.second < working_.size(); });
    for (auto& [source, evidence] : working_) {
      const auto add = [&faults = evidence.faults](const std::string& text) {
        faults.push_back({NodeState::untested, text, false});
      };
      const std::set<std::string_view>& own = evidence.ids;
      const int64_t lacking =
          std::ranges::count_if(nodes_with, [&](const auto& entry) { return !own.contains(entry.first); });
      const size_t fullest = std::max(most_cases, cases_in(comparison_.earlier_record_of(*source)));
      if (lacking > 0) {
        add(fmt::format("it lacks {} of the {} that its peers ran", lacking,
                        counted(std::ssize(nodes_with), "case")));
      } else if (2 * own.size() < fullest) {
        add(fmt::format("it ran {}, and another record has {}", counted(std::ssize(own), "case"), fullest));
      }
      const size_t present = source->record.environment.gpus.size();
      if (evidence.gpus_tested.size() < present && 2 * whole_nodes > working_.size())
        add(fmt::format("it tested {} of its {} GPUs, and its peers all theirs", evidence.gpus_tested.size(),
                        present));
    }
  }

  void add_equipment() {
    std::vector<const Environment*> environments;
    for (const auto& [source, evidence] : working_) environments.push_back(&source->record.environment);
    const std::vector<Strings> oddities = odd_equipment(environments);
    size_t index = 0;
    for (auto& [source, evidence] : working_) {
      Strings texts = oddities[index++];
      if (const PackedRecord* earlier = comparison_.earlier_record_of(*source);
          earlier != nullptr && texts.empty())
        texts = lost_equipment(earlier->record.environment, source->record.environment);
      for (const std::string& text : texts) evidence.faults.push_back({NodeState::odd, text});
    }
  }

  // A node that could not run leaves its last record in place.
  void add_stale_records() {
    std::vector<std::chrono::sys_days> days;
    for (const auto& [source, evidence] : working_) {
      if (const auto day = day_of(*source)) days.push_back(*day);
    }
    std::ranges::sort(days);
    for (auto& [source, evidence] : working_) {
      const auto day = day_of(*source);
      if (const auto age = day ? days[days.size() / 2] - *day : std::chrono::days(); age > kMostAge)
        evidence.faults.push_back(
            {NodeState::untested, fmt::format("its record is {} days older than most", age.count())});
    }
  }

  // What kept a node from being compared. That is no reason to drain it.
  void add_gaps(const PackedRecord& source, NodeEvidence& evidence) const {
    const PackedRecord* earlier = comparison_.earlier_record_of(source);
    if (earlier != nullptr && earlier->record.interrupted) {
      evidence.faults.push_back({NodeState::untested, "its earlier run was interrupted", false});
    } else if (comparison_.fleet() && !evidence.was_compared && working_.size() > 1) {
      evidence.faults.push_back({NodeState::untested, "no other node ran any of its cases", false});
    } else if (!comparison_.fleet() && !evidence.was_compared && !compared_anything_) {
      evidence.faults.push_back({NodeState::untested, "no case ran on both sides", false});
    }
  }

  static NodeFault fault_of_cases(const PackedRecord& source, NodeState state, bool is_common,
                                  const CaseFaults& cases, const NodeEvidence& evidence) {
    const std::string amount =
        cases.ids.size() > 1 ? counted(std::ssize(cases.ids), "case") + ", first " : "";
    const std::string text =
        place_text(source, is_common, {cases.gpus.begin(), cases.gpus.end()}) + amount + cases.first;
    if (state == NodeState::slow && !is_common &&
        kOneSlowCaseIn * cases.ids.size() < evidence.ids_timed.size())
      return {state,
              fmt::format("{}; too few of {} to drain for, so run it again", text,
                          counted(std::ssize(evidence.ids_timed), "case")),
              false};
    return {state, text, !is_common};
  }

  std::string what_was_tested(const PackedRecord& source, const NodeEvidence& evidence) const {
    const int64_t tested = std::ssize(evidence.gpus_tested);
    const int64_t present = std::ssize(source.record.environment.gpus);
    std::string text = fmt::format(
        "{} on {}", counted(std::ssize(evidence.ids_tested), "case"),
        tested < present ? fmt::format("{} of {} GPUs", tested, present) : counted(tested, "GPU"));
    if (!evidence.incomparable_times.empty())
      text += fmt::format("; the times of {} cannot be compared", evidence.incomparable_times.size());
    return comparison_.fleet() || evidence.was_compared ? text : text + "; no earlier result to compare with";
  }

  struct CaseCounts {
    int64_t gpus = 0;
    std::map<NodeState, int64_t> faults;
    const PackedRecord* first_node = nullptr;
    bool on_several_nodes = false;
  };

  const Comparison& comparison_;
  const bool compared_anything_ = comparison_.compared_anything();
  int64_t nodes_ = 0;
  int64_t silent_nodes_ = 0;
  std::map<const PackedRecord*, NodeEvidence> working_;
  std::map<std::string_view, CaseCounts> counts_;  // by ID, over the working nodes
};

}  // namespace

std::vector<NodeVerdict> judge_nodes(const Comparison& comparison) {
  const NodeJudge judge(comparison);
  std::vector<NodeVerdict> nodes;
  for (const PackedRecord& source : *comparison.records) {
    if (!source.earlier) nodes.push_back(judge.verdict_on(source));
  }
  std::ranges::stable_sort(nodes, [](const NodeVerdict& a, const NodeVerdict& b) {
    if (a.is_own != b.is_own) return a.is_own;
    return a.state != b.state ? a.state < b.state : host_comes_before(a.source->node, b.source->node);
  });
  return nodes;
}

bool NodeVerdict::drain() const { return is_own && source->is_confirmed && is_host_name(source->node); }

const std::string& name_of(NodeState state) {
  static const Strings names{"dead", "hung", "unfinished", "failing", "untested", "slow", "odd", "fine"};
  return names.at(static_cast<size_t>(state));
}

}  // namespace dnnrepro
