#include "explain/evidence/check_schedule.hpp"

#include "base/host.hpp"
#include "model/case/npy.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

using Stage = DistinctCall::Stage;

constexpr size_t kMaxDistinctCalls = 50'000;
constexpr size_t kMaxCarried = 16;
constexpr int kMaxAttempts = 256;
constexpr uint64_t kCallsBeforeAskingAgain = 16;  // more than an autotuner gives one engine

// Why no call of this kind can be checked; empty if one can.
std::string obstacle_to_checking(const CallKind& kind) {
  if (kind.recorded) return "recorded into a CUDA graph";
  if (kind.live() == nullptr)
    return kind.read.uncovered.empty() ? fmt::format("no op reads {}", kind.call.function)
                                       : kind.read.uncovered;
  if (!kind.live()->inexact.empty()) return kind.live()->inexact;
  if (kind.tensors.empty()) return "its tensors are not known";
  const auto is_huge = [](const PlacedTensor& tensor) {
    return npy_size(Tensor(tensor.spec.type, tensor.spec.layout, nullptr)) > kMaxNpyBytes;
  };
  if (std::ranges::any_of(kind.tensors, is_huge)) return "a tensor is too large for a case's file";
  static const auto host_bytes = static_cast<double>(total_host_memory());
  const double needed =
      static_cast<double>(kind.tensor_bytes()) + op_of(*kind.c).work(*kind.c).reference_bytes;
  return needed > host_bytes / 4 ? "too large for this host's memory" : "";
}

}  // namespace

std::shared_ptr<DistinctCall> CheckSchedule::distinct_call_of(const CallKind& kind) {
  const bool has_room = distinct_.size() < kMaxDistinctCalls || distinct_.contains(kind.identity);
  std::shared_ptr<DistinctCall> uncounted;
  std::shared_ptr<DistinctCall>& distinct =
      kind.is_warm_up() ? uncounted : distinct_[has_room ? kind.identity : 0];
  if (distinct == nullptr) {
    distinct = std::make_shared<DistinctCall>();
    distinct->unchecked_because = has_room ? obstacle_to_checking(kind) : "past the limit on distinct calls";
    if (!distinct->unchecked_because.empty()) distinct->stage = Stage::given_up;
  }
  return distinct;
}

std::shared_ptr<Snapshot> CheckSchedule::snapshot_to_take(const KnownKind& known,
                                                          const watcher::Report& report,
                                                          watcher::Policy& policy) {
  const CallKind& kind = *known.kind;
  DistinctCall& distinct = *known.distinct;
  if (last_asked_.size() > kMaxThreads) last_asked_.erase(last_asked_.begin());
  const std::shared_ptr<const CallKind> before = std::exchange(last_asked_[report.thread], known.kind);
  const auto later = [&](const char* reason, uint64_t calls) {
    if (distinct.stage != Stage::wanted) return nullptr;
    distinct.unchecked_because = reason;
    if (++distinct.attempts <= kMaxAttempts && policy.ask_after == 0) policy.ask_after = calls;
    return nullptr;
  };
  const CallsToSave& to_save = shared_.options.to_save;
  const bool must_save = kind.workload == to_save.workload && report.ordinal >= to_save.from &&
                         report.ordinal < to_save.before && !kind.recorded && !kind.tensors.empty();
  if (!must_save) {
    // The pending check may find inputs that are not finite, as in a loss scaler's first steps.
    if (distinct.stage == Stage::waiting && policy.ask_after == 0) policy.ask_after = kCallsBeforeAskingAgain;
    if (distinct.stage != Stage::wanted) return nullptr;
    // An autotuner tries many engines in a row. The one that it settles on comes back.
    if (distinct.attempts == 0 && before != nullptr && kind.is_other_engine_for(*before)) {
      policy.ask_on_return = distinct.began_as_trial = true;
      return later("run only while the program chose an engine", kCallsBeforeAskingAgain);
    }
    if (!shared_.checker.has_time())
      return later("checks had used their share of the time",
                   kCallsBeforeAskingAgain << std::min(distinct.attempts, 10));
  }
  auto snapshot = std::make_shared<Snapshot>(Snapshot{known.kind, report.ordinal});
  if (!kind.live()->carried.empty()) {
    std::vector<uint64_t> links;
    for (const uint64_t link : policy.links) links.push_back(kind.pointers.real(link));
    const auto earlier = std::ranges::find(
        carried_, history_.linked_call(kind, report.ordinal, links, false).value_or(0), &Snapshot::ordinal);
    const auto is_there = [&](const std::string& name) { return (*earlier)->tensors.contains(name); };
    if (earlier == carried_.end() || !std::ranges::all_of(kind.live()->carried, is_there))
      return later("its forward call was not kept", 1);
    snapshot->tensors = (*earlier)->tensors;
    snapshot->storage = (*earlier)->storage;
  }
  if (distinct.stage == Stage::wanted) distinct.stage = Stage::waiting;
  if (policy.ask_after == 0) policy.ask_after = kCallsBeforeAskingAgain << std::min(distinct.snapshots++, 16);
  distinct.unchecked_because = "the program ended first";
  return snapshot;
}

void CheckSchedule::keep_for_backward_call(const std::shared_ptr<const Snapshot>& snapshot) {
  const LiveTensors& live = *snapshot->kind->live();
  if (!live.links.empty() && live.links[0] != 0) carried_.push_back(snapshot);
  if (carried_.size() > kMaxCarried) carried_.pop_front();
}

void CheckSchedule::add_coverage(Coverage& coverage) const {
  for (const auto& [identity, distinct] : distinct_) {
    ++(distinct->stage == Stage::checked ? coverage.checked
                                         : coverage.unchecked[distinct->unchecked_because]);
    coverage.imprecise += distinct->is_imprecise ? 1 : 0;
  }
}

}  // namespace dnnrepro
