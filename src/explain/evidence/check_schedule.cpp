#include "explain/evidence/check_schedule.hpp"

#include "base/host.hpp"
#include "model/case/npy.hpp"

namespace dnnrepro {
namespace {

using Stage = DistinctCall::Stage;
using Request = watcher::Advice::Request;

constexpr size_t kMaxCarried = 16;
// Tiny tensors take little of the room for copies, but each check that waits also holds its call's
// description.
constexpr int64_t kMostWaiting = 1024;
// The GPU keeps at least 20 GB a second, so this takes at most 0.2% of its time.
constexpr double kKeptBytesASecond = 40e6;
constexpr double kKeptBytesAtFirst = 1e9;
constexpr double kSecondsBetweenRequests = 0.1;

// Why no call of this kind can be checked; empty if one can.
std::string obstacle_to_checking(const CallKind& kind) {
  if (kind.recorded && !kind.followed) return "recorded into a CUDA graph";
  if (!kind.c || !kind.read.call->live)
    return kind.read.uncovered.empty() ? fmt::format("no op reads {}", kind.call.function)
                                       : kind.read.uncovered;
  // The lengths of a call in a graph are known only once its tensors have been kept.
  if (!kind.live()->inexact.empty() && !kind.recorded) return kind.live()->inexact;
  if (kind.tensors.empty() || kind.operands.regions.empty()) return "its tensors are not known";
  if (kind.operands.samples > 0) return "";
  const auto is_huge = [](const PlacedTensor& tensor) {
    return npy_size(Tensor(tensor.spec.type, tensor.spec.layout, nullptr)) > kMaxNpyBytes;
  };
  if (std::ranges::any_of(kind.tensors, is_huge)) return "a tensor is too large for a case's file";
  static const auto host_bytes = static_cast<double>(total_host_memory());
  const double needed =
      static_cast<double>(kind.tensor_bytes()) + op_of(*kind.c).work(*kind.c).reference_bytes;
  return needed > host_bytes / 4 ? "too large for this host's memory" : "";
}

bool comes_in_pairs(const CallKind& kind) {
  return !kind.live()->links.empty() && kind.live()->links[0] != 0;
}

// What the GPU keeps after a call costs the program far less than a copy, but lacks what the call wrote over.
Request request_for(const CallKind& kind) {
  const auto is_lost = [&](const PlacedTensor& tensor) {
    return tensor.overwritten && !kind.is_updated(tensor);
  };
  const bool needs_copy = comes_in_pairs(kind) || !kind.operands.can_be_scanned() ||
                          kind.live()->accumulates || std::ranges::any_of(kind.tensors, is_lost);
  return needs_copy && !kind.recorded ? Request::copy : Request::keep;
}

void count(const DistinctCall& distinct, Coverage& coverage) {
  if (distinct.runs == 0) return;  // as one that was recorded into a graph that never ran
  const std::string& reason = !distinct.unchecked_because.empty() ? distinct.unchecked_because
                              : distinct.began_as_trial && !distinct.in_use
                                  ? "run only while the program chose an engine"
                                  : "copies and checks had used their share of the time or the memory";
  ++(distinct.stage == Stage::checked ? coverage.checked : coverage.unchecked[reason]);
  coverage.imprecise += distinct.is_imprecise ? 1 : 0;
  coverage.sampled += std::max<int64_t>(distinct.times_checked - 1, 0);
}

}  // namespace

std::shared_ptr<DistinctCall> CheckSchedule::distinct_call_of(const CallKind& kind) {
  if (distinct_.size() >= sweep_at_) {
    std::erase_if(distinct_, [&](const auto& entry) {
      if (entry.second.use_count() == 1) count(*entry.second, forgotten_);
      return entry.second.use_count() == 1;
    });
    sweep_at_ = distinct_.size() + watcher::kMaxKinds;
  }
  std::shared_ptr<DistinctCall>& distinct = distinct_[kind.identity];
  if (distinct == nullptr) {
    distinct = std::make_shared<DistinctCall>();
    distinct->unchecked_because = obstacle_to_checking(kind);
    if (!distinct->unchecked_because.empty()) {
      distinct->stage = Stage::given_up;
    } else if (kind.recorded) {
      // The GPU keeps one call's tensors at a time.
      distinct->unchecked_because = "its CUDA graph's replays ended before its turn came";
    }
  }
  return distinct;
}

void CheckSchedule::advise(const KnownKind& known) const {
  volatile watcher::Advice& advice = history_.trace().advice_on(known.id);
  // A graph's calls may go on long after a newer kind has taken their place.
  if (advice.kind != known.id && !known.kind->recorded) return;
  if (advice.kind != known.id || known.distinct->stage != Stage::wanted) advice.request = Request::none;
  advice.ignored = ~(known.kind->output_regions | known.kind->input_regions);
  advice.masks = known.kind->mask_regions;
  advice.has_enough_failures = known.distinct->is_wrong || !known.kind->c;
  advice.kind = known.id;
  advice.is_given = true;
}

void CheckSchedule::request(const KnownKind& known, Request how) const {
  watcher::Advice& advice = history_.trace().advice_on(known.id);
  if (advice.kind != known.id) advise(known);
  if (advice.kind == known.id) advice.request = how;
}

void CheckSchedule::ask_for_a_sample() {
  history_.trace().wants_samples = shared_.checker.has_time() && shared_.checker.waiting() < kMostWaiting &&
                                   history_.trace().copy_room > 0;
  history_.trace().wants_kept =
      history_.trace().wants_samples &&
      static_cast<double>(kept_bytes_) < kKeptBytesAtFirst + kKeptBytesASecond * age_.seconds();
  if (since_request_.seconds() < kSecondsBetweenRequests || shared_.checker.waiting() > 0 ||
      !history_.trace().wants_kept)
    return;
  since_request_ = Stopwatch();
  // Only a kind that is still being called can be sampled.
  const std::map<uint64_t, KnownKind> active = std::exchange(history_.lately_called, {});
  const bool may_repeat = shared_.checker.has_time_for_repeats();
  const KnownKind* chosen = nullptr;
  const auto urgency = [](const KnownKind& known) {
    const DistinctCall& distinct = *known.distinct;
    // How often a wrong call is wrong again tells a defect from bad luck.
    const bool is_in_doubt = distinct.is_wrong && distinct.times_checked < kChecksOfAWrongCall;
    return std::pair(distinct.stage == Stage::checked && !is_in_doubt && distinct.requested_at > 0,
                     distinct.requested_at);
  };
  for (const auto& [id, known] : active) {
    const DistinctCall& distinct = *known.distinct;
    if (distinct.stage == Stage::given_up || !distinct.in_use ||
        (distinct.stage == Stage::checked && !may_repeat))
      continue;
    if (chosen == nullptr || urgency(known) < urgency(*chosen)) chosen = &known;
  }
  if (chosen == nullptr) return;
  chosen->distinct->requested_at = ++requests_;
  for (const auto& [id, known] : active) {
    const bool is_partner = comes_in_pairs(*chosen->kind) && known.kind->workload == chosen->kind->workload;
    if (known.distinct == chosen->distinct || is_partner) request(known, request_for(*chosen->kind));
  }
}

Checker::Priority CheckSchedule::priority_of(const KnownKind& known) {
  if (known.distinct->stage != Stage::wanted) return Checker::Priority::repeat;
  if (sizes_checked_.size() > watcher::kMaxKinds) sizes_checked_.clear();
  return ++sizes_checked_[known.kind->layer] <= watcher::kSizesOfALayer ? Checker::Priority::first
                                                                        : Checker::Priority::another_size;
}

bool CheckSchedule::admit(const KnownKind& known, Snapshot& snapshot, std::span<const uint64_t> links) {
  DistinctCall& distinct = *known.distinct;
  const CallKind& kind = *snapshot.kind;
  if (!kind.c || kind.live() == nullptr) {
    if (distinct.stage == Stage::wanted) distinct.unchecked_because = kind.read.uncovered;
    return false;
  }
  if (const Strings& carried = kind.live()->carried; !carried.empty()) {
    const auto earlier = std::ranges::find(
        carried_, history_.linked_call(*known.kind, snapshot.ordinal, links, false).value_or(0),
        &Snapshot::ordinal);
    const auto is_there = [&](const std::string& name) { return (*earlier)->tensors.contains(name); };
    // Two calls in a graph are seldom kept in the same replay.
    if (earlier != carried_.end() && !kind.recorded && !(*earlier)->kind->recorded &&
        std::ranges::all_of(carried, is_there)) {
      snapshot.tensors.insert((*earlier)->tensors.begin(), (*earlier)->tensors.end());
      std::ranges::copy((*earlier)->storage, std::back_inserter(snapshot.storage));
    } else {
      snapshot.lacks = fmt::format("only the forward call was given {}", carried.front());
    }
  }
  if (distinct.stage == Stage::wanted) {
    distinct.stage = Stage::waiting;
    distinct.unchecked_because = "the program ended first";
  }
  return true;
}

void CheckSchedule::keep_for_backward_call(const std::shared_ptr<const Snapshot>& snapshot) {
  if (comes_in_pairs(*snapshot->kind) && snapshot->lacks.empty()) carried_.push_back(snapshot);
  if (carried_.size() > kMaxCarried) carried_.pop_front();
}

void CheckSchedule::add_coverage(Coverage& coverage) const {
  coverage.checked += forgotten_.checked;
  coverage.imprecise += forgotten_.imprecise;
  coverage.sampled += forgotten_.sampled;
  for (const auto& [reason, calls] : forgotten_.unchecked) coverage.unchecked[reason] += calls;
  for (const auto& [identity, distinct] : distinct_) count(*distinct, coverage);
}

}  // namespace dnnrepro
