// A watched process's new calls: what the watcher is to do with them, and which are checked.
#include "base/host.hpp"
#include "base/interrupt.hpp"
#include "explain/evidence/process.hpp"
#include "model/case/npy.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

using Stage = DistinctCall::Stage;

constexpr size_t kMaxDistinctCalls = 50'000;
constexpr size_t kMaxCarried = 16;
constexpr size_t kMaxWrong = 8;
constexpr size_t kMaxImprecise = 8;
constexpr int kMaxAttempts = 256;
constexpr uint64_t kCallsBeforeAskingAgain = 16;  // more than an autotuner gives one engine

watcher::Policy basic_policy(const CallKind& kind) {
  watcher::Policy policy;
  policy.region_count = kind.regions.size();
  std::ranges::copy(kind.regions, policy.regions.begin());
  const LiveTensors* live = kind.live();
  if (live == nullptr || kind.recorded) return policy;
  // Both passes are given the forward call's inputs, which stay where they are in between.
  std::vector<uint64_t> links = live->links;
  for (const PlacedTensor& tensor : live->links.empty() ? kind.tensors : std::vector<PlacedTensor>()) {
    if (!tensor.written && !tensor.spec.name.starts_with('d')) links.push_back(tensor.pointer.address);
  }
  std::copy_n(links.begin(), std::min(links.size(), policy.links.size()), policy.links.begin());
  policy.wants_source = !kind.backward;
  if (live->varies) policy.ask_after = 1;
  size_t count = 0;
  for (const auto& [address, value] : kind.values) {
    if (live->varies || value.first.memory == Argument::Pointer::Memory::gpu) continue;
    if (count < policy.values.size()) {
      policy.values[count++] = {address, value.second.size()};
    } else {
      policy.ask_after = 1;  // the watcher cannot tell whether this one has changed
    }
  }
  return policy;
}

// Null if it could not be replayed, or there is no room to keep it.
std::shared_ptr<const Snapshot> as_evidence(SharedState& shared,
                                            const std::shared_ptr<const Snapshot>& snapshot) {
  if (snapshot == nullptr || !snapshot->lacks.empty() || !snapshot->kind->c) return nullptr;
  const Reservation reservation = shared.reserve_evidence(snapshot->bytes());
  if (reservation == nullptr) return nullptr;
  return {snapshot.get(), [snapshot, reservation](const Snapshot*) {}};
}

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

void WatchedProcess::name_source(uint32_t number, Strings lines) {
  const std::lock_guard lock(mutex_);
  sources_[number] = std::move(lines);
}

std::optional<Call> WatchedProcess::plan_details(int64_t plan) {
  const std::lock_guard lock(mutex_);
  return plans_.contains(plan) ? std::optional(plans_.at(plan)) : std::nullopt;
}

void WatchedProcess::keep_plan_details(int64_t plan, const Call& details) {
  const std::lock_guard lock(mutex_);
  plans_.emplace(plan, details);
  if (plans_.size() > watcher::kMaxPolicies / 4) plans_.erase(plans_.begin());
}

std::shared_ptr<const CallKind> WatchedProcess::kind_with_policy(uint64_t policy) {
  const std::lock_guard lock(mutex_);
  return kinds_.contains(policy) ? kinds_.at(policy).kind : nullptr;
}

KnownKind& WatchedProcess::remember(const std::shared_ptr<const CallKind>& kind, uint64_t policy) {
  const bool has_room = distinct_.size() < kMaxDistinctCalls || distinct_.contains(kind->identity);
  std::shared_ptr<DistinctCall> uncounted;
  std::shared_ptr<DistinctCall>& distinct =
      kind->is_warm_up() ? uncounted : distinct_[has_room ? kind->identity : 0];
  if (distinct == nullptr) {
    distinct = std::make_shared<DistinctCall>();
    distinct->unchecked_because = has_room ? obstacle_to_checking(*kind) : "past the limit on distinct calls";
    if (!distinct->unchecked_because.empty()) distinct->stage = Stage::given_up;
  }
  if (kinds_.size() >= watcher::kMaxPolicies) {
    fold(kinds_.begin()->second, {.repeats = kinds_.begin()->second.calls});
    kinds_.erase(kinds_.begin());
  }
  trace().skip_dump[policy % watcher::kMaxPolicies] = distinct->is_wrong ? 1 : 0;
  return kinds_[policy] = {kind, distinct, ++shared_.kinds_seen};
}

void WatchedProcess::offer_dump(const CallKind& kind, watcher::Policy& policy) {
  uint64_t bytes = watcher::kDumpHeaderBytes;
  for (const watcher::Region& region : kind.regions) bytes += region.kept_bytes();
  if (kind.regions.empty() || bytes > watcher::kMaxDumpBytes) return;
  DumpBuffer& dump = dumps_[kind.call.arguments["context"].integer()];
  if (dump.memory == nullptr) {
    dump.memory = SharedMemory::make(watcher::kMaxDumpBytes);
    if (dump.memory == nullptr) return;
    dump.header().turn = 1;
  }
  const int64_t more = static_cast<int64_t>(bytes) - dump.reserved;
  if (more > 0) {
    const Reservation reservation = shared_.reserve_dump(more);
    if (reservation == nullptr) return;
    dump.reservations.push_back(reservation);
    dump.reserved += more;
  }
  policy.dump_bytes = bytes;
  policy.dump_path = dump.memory->path();
}

std::shared_ptr<Snapshot> WatchedProcess::snapshot_to_take(KnownKind& known, const watcher::Report& report,
                                                           watcher::Policy& policy) {
  const CallKind& kind = *known.kind;
  DistinctCall& distinct = *known.distinct;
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
    // The check may yet find that the data was of no use, as in a loss scaler's first steps.
    if (distinct.stage == Stage::waiting && policy.ask_after == 0) policy.ask_after = kCallsBeforeAskingAgain;
    if (distinct.stage != Stage::wanted) return nullptr;
    // An autotuner tries many engines in a row. The one that it settles on comes back.
    const std::shared_ptr<const CallKind>& before = threads_[report.thread].last_new;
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
        carried_, linked_call(kind, report.ordinal, links, false).value_or(0), &Snapshot::ordinal);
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

WatchedProcess::Decision WatchedProcess::decide(const std::shared_ptr<const CallKind>& kind,
                                                const watcher::Report& report) {
  const std::lock_guard lock(mutex_);
  Decision decision{basic_policy(*kind)};
  watcher::Policy& policy = decision.policy;
  KnownKind& known = remember(kind, policy.id = ++newest_policy_);
  if (!kind->breach.empty()) {
    policy.ask_after = 1;  // the next call's data may be sound
    if (!breach_)
      breach_ = {.kind = Incident::Kind::breach,
                 .call = place_of({report.ordinal, report.source, kind}),
                 .subject = kind,
                 .detail = kind->breach};
  }
  if (shared_.options.checks) {
    offer_dump(*kind, policy);
    decision.snapshot = snapshot_to_take(known, report, policy);
    // The wait that follows a report shows whether the GPU forgives such a pointer.
    policy.report_outcome = decision.snapshot != nullptr || !kind->misplaced.empty();
  } else if (kind->live() != nullptr && !kind->recorded && shared_.claim_sample(*kind)) {
    decision.snapshot = std::make_shared<Snapshot>(Snapshot{kind, report.ordinal});
  }
  threads_[report.thread].last_new = kind;
  return decision;
}

void WatchedProcess::begin_call(const watcher::Report& report, const std::shared_ptr<Snapshot>& snapshot) {
  const std::lock_guard lock(mutex_);
  threads_[report.thread].under_way = snapshot;
}

void WatchedProcess::end_call(const watcher::Report& report,
                              const std::shared_ptr<const Snapshot>& snapshot) {
  const std::lock_guard lock(mutex_);
  threads_[report.thread].under_way = nullptr;
  const KnownKind* known = known_at(report.ordinal);
  if (known == nullptr) return;
  if (snapshot == nullptr) {
    if (known->distinct->stage != Stage::waiting) return;
    known->distinct->stage = Stage::wanted;
    known->distinct->unchecked_because = "it failed, or its tensors could not be read";
    return;
  }
  const LiveTensors& live = *snapshot->kind->live();
  if (!live.links.empty() && live.links[0] != 0) {
    carried_.push_back(snapshot);
    if (carried_.size() > kMaxCarried) carried_.pop_front();
  }
  check_later(*known, place_at(report.ordinal, *known), snapshot->bytes(), [snapshot] { return snapshot; });
}

void WatchedProcess::check_later(const KnownKind& known, const CallPlace& place, int64_t bytes,
                                 std::function<std::shared_ptr<const Snapshot>()> make_snapshot) {
  shared_.checker.add(bytes, [self = shared_from_this(), known, place, make = std::move(make_snapshot)] {
    std::shared_ptr<const Snapshot> snapshot;
    Inspection inspection{Inspection::Outcome::unchecked, "it was interrupted"};
    try {
      snapshot = make();
      inspection = inspect_call(*snapshot);
    } catch (const std::exception& error) {
      inspection.detail = fmt::format("its check failed: {}", error.what());
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): it stays unchecked
    }
    self->record(known, place, snapshot, inspection);
  });
}

void WatchedProcess::record(const KnownKind& known, const CallPlace& place,
                            const std::shared_ptr<const Snapshot>& snapshot, const Inspection& inspection) {
  using Outcome = Inspection::Outcome;
  const std::lock_guard lock(mutex_);
  DistinctCall& distinct = *known.distinct;
  const Outcome outcome = inspection.outcome;
  if (outcome != Outcome::wrong) nearest_ = std::max(nearest_, inspection.nearest);
  if (contains(std::array{Outcome::right, Outcome::wrong, Outcome::imprecise, Outcome::overflow,
                          Outcome::undefined},
               outcome)) {
    distinct.stage = Stage::checked;
  } else if (distinct.stage == Stage::waiting) {
    const bool bad_data = outcome == Outcome::nonfinite_input || inspection.non_finite_input;
    distinct.stage = bad_data ? Stage::wanted : Stage::given_up;
    distinct.unchecked_because = bad_data ? "an input was not finite"
                                 : outcome == Outcome::unclear
                                     ? "an output was not finite, for no clear reason"
                                     : inspection.detail;
  }
  if (outcome == Outcome::imprecise && !std::exchange(distinct.is_imprecise, true) &&
      imprecise_.size() < kMaxImprecise) {
    Incident incident{Incident::Kind::wrong, place, {}, snapshot->kind, as_evidence(shared_, snapshot),
                      inspection.detail};
    incident.tentative = incident.only_imprecise = true;
    imprecise_.push_back({std::move(incident), known});
  }
  const bool is_first = outcome == Outcome::wrong
                            ? !distinct.is_wrong
                            : outcome == Outcome::unclear && distinct.non_finite.empty();
  const std::shared_ptr<const Snapshot> evidence = is_first ? as_evidence(shared_, snapshot) : nullptr;
  if (outcome == Outcome::wrong && is_first) {
    // An autotuner's trials make room for calls that the program relies on.
    const auto trial =
        std::ranges::find_if(wrong_, [](const Failed& wrong) { return !wrong.known.distinct->in_use; });
    if (wrong_.size() >= kMaxWrong && trial != wrong_.end()) wrong_.erase(trial);
    if (wrong_.size() < kMaxWrong)
      wrong_.push_back(
          {{Incident::Kind::wrong, place, {}, snapshot->kind, evidence, inspection.detail}, known});
  }
  distinct.is_wrong = distinct.is_wrong || outcome == Outcome::wrong;
  if (!inspection.non_finite_output) return;
  if (distinct.non_finite.size() >= 4) distinct.non_finite.erase(std::next(distinct.non_finite.begin(), 2));
  distinct.non_finite.insert({place.ordinal, {inspection, evidence}});
}

}  // namespace dnnrepro
