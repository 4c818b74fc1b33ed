// Follows a watched process's calls as the GPU gets through them.
#include "explain/evidence/process.hpp"

#include <bit>
#include <cstring>

#include "model/case/status.hpp"

namespace dnnrepro {
namespace {

using watcher::Entry;

constexpr int64_t kKeptInARow = 4;  // after that, only at every doubling of their number
constexpr int64_t kCleanCallsToForget = 64;
constexpr int64_t kLongestTrial = 16;  // calls that an autotuner gives one engine
constexpr size_t kMaxSurvived = 4;
constexpr size_t kMaxThreads = 1024;

// The GPU writes these.
watcher::Word latest(const watcher::Word& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

}  // namespace

WatchedProcess::WatchedProcess(SharedState& shared, int id, size_t cudnn,
                               std::optional<std::string> visible_devices,
                               std::shared_ptr<SharedMemory> memory)
    : shared_(shared),
      id_(id),
      cudnn_(cudnn),
      visible_devices_(std::move(visible_devices)),
      trace_(std::move(memory)) {
  trace().save_from = shared.options.to_save.from;
  trace().save_before = shared.options.to_save.before;
  trace().keep_log = !shared.options.keep_log.empty();
  trace().scans = shared.options.checks;
}

KnownKind* WatchedProcess::known_at(uint64_t ordinal) {
  const Entry& entry = trace().entry(ordinal);
  const auto known = entry.ordinal == ordinal ? kinds_.find(entry.policy) : kinds_.end();
  return known == kinds_.end() ? nullptr : &known->second;
}

std::optional<uint64_t> WatchedProcess::linked_call(const CallKind& kind, uint64_t ordinal,
                                                    std::span<const uint64_t> links, bool forward_only) {
  const auto is_shared = [&](uint64_t link) { return link != 0 && contains(links, link); };
  for (uint64_t earlier = ordinal - 1; earlier > 0 && earlier + watcher::kRingEntries > ordinal; --earlier) {
    if (std::ranges::none_of(trace().entry(earlier).links, is_shared)) continue;
    const KnownKind* known = known_at(earlier);
    if (known != nullptr && known->kind->workload == kind.workload &&
        !(forward_only && known->kind->backward))
      return earlier;
  }
  return {};
}

CallPlace WatchedProcess::place_of(const Seen& call, std::span<const uint64_t> links) {
  const CallKind& kind = *call.kind;
  CallPlace place{call.ordinal, kind.call.function, kind.op, "", id_, kind.gpu, kind.pci, visible_devices_};
  if (!kind.op.empty())
    place.pass = kind.backward                               ? "backward"
                 : kind.c && kind.c->is("pass", "inference") ? "inference"
                                                             : "forward";
  const std::optional<uint64_t> forward =
      kind.backward && !links.empty() ? linked_call(kind, call.ordinal, links, true) : std::nullopt;
  uint32_t source = forward ? trace().entry(*forward).source : call.source;
  // The watcher does not look at each call if Python is busy.
  if (const KnownKind* known = known_at(forward.value_or(call.ordinal)); source == 0 && known != nullptr)
    source = known->distinct->only_source.value_or(0);
  const Strings lines = sources_.contains(source) ? sources_.at(source) : Strings();
  if (!lines.empty()) place.source = lines.front();
  if (lines.size() > 1) place.through = lines.back();
  return place;
}

CallPlace WatchedProcess::place_at(uint64_t ordinal, const KnownKind& known) {
  const Entry& entry = trace().entry(ordinal);
  return place_of({ordinal, entry.source, known.kind}, entry.links);
}

void WatchedProcess::follow_calls(bool finally) {
  const std::lock_guard lock(mutex_);
  if (since_end_) return;
  empty_dumps(finally);
  for (const uint64_t calls = trace().calls; next_ordinal_ <= calls; ++next_ordinal_) {
    const Entry& entry = trace().entry(next_ordinal_);
    const bool is_entered = entry.ordinal == next_ordinal_;
    const Entry::Stage stage = entry.stage;
    const bool is_over =
        is_entered && (stage == Entry::Stage::over || (stage == Entry::Stage::awaiting_scan &&
                                                       latest(entry.progress.scanned) == next_ordinal_));
    // One stream may stand still while others go on, and the ring must not come round.
    if (!is_over && !finally && calls - next_ordinal_ < watcher::kRingEntries / 2) return;
    KnownKind* known = known_at(next_ordinal_);
    if (known == nullptr) {
      if (!finally && !first_unscanned_) first_unscanned_ = next_ordinal_;
      continue;
    }
    if (!finally) since_progress_ = Stopwatch();
    if (!is_over && finally) {
      const bool begun = latest(entry.progress.begun) == next_ordinal_;
      const Incident::Kind kind = stage == Entry::Stage::entered ? Incident::Kind::crashed
                                  : begun                        ? Incident::Kind::faulted
                                                                 : Incident::Kind::earlier_fault;
      Incident incident{kind, place_at(next_ordinal_, *known), {}, known->kind};
      if (const auto& snapshot = threads_[entry.thread].under_way;
          snapshot != nullptr && snapshot->ordinal == next_ordinal_)
        incident.snapshot = snapshot;
      if (kind != Incident::Kind::earlier_fault || unfinished_.empty())
        unfinished_.push_back(std::move(incident));
    }
    take_in(next_ordinal_, *known);
  }
  if (!finally) {
    since_progress_ = Stopwatch();
    return;
  }
  // A sweep may start thousands of processes, one after another.
  since_end_.emplace();
  seconds_stalled_ = since_progress_.seconds();
  trace_->close_path();
  dumps_.clear();
  carried_.clear();
  plans_.clear();
}

void WatchedProcess::take_in(uint64_t ordinal, KnownKind& known) {
  const Entry& entry = trace().entry(ordinal);
  if (threads_.size() > kMaxThreads) {
    const auto idle =
        std::ranges::find_if(threads_, [](const auto& thread) { return !thread.second.failed; });
    if (idle != threads_.end() && idle->second.last) idle->second.last->distinct->end_run();
    if (idle != threads_.end()) threads_.erase(idle);
  }
  Thread& thread = threads_[entry.thread];
  const CallKind& kind = *known.kind;
  ++known.calls;
  if (kind.is_warm_up()) {
    ++warm_ups_;
    return;
  }
  const bool is_the_failure = thread.failed && thread.failed->known.kind != nullptr &&
                              thread.failed->incident.call->ordinal == ordinal;
  if (thread.failed && !is_the_failure && thread.failed->incident.call->ordinal <= ordinal)
    survive(thread, &kind);
  if (thread.last && thread.last->kind->task != kind.task) thread.last->distinct->end_run();
  if (!thread.last || thread.last->distinct != known.distinct) {
    ++known.distinct->runs;
  } else if (++known.distinct->repeats > kLongestTrial) {
    known.distinct->in_use = true;
  }
  thread.last = known;
  if (entry.source != 0) known.distinct->note_source(entry.source);
  has_unfollowed_work_ = has_unfollowed_work_ || kind.recorded || (!kind.followed && !ran_into_gpu_error());

  const bool finished = latest(entry.progress.scanned) == ordinal;
  if (finished && !kind.regions.empty()) {
    take_in_scan(ordinal, known, latest(entry.progress.finding));
  } else if (!first_unscanned_ && (finished || !kind.followed)) {
    first_unscanned_ = ordinal;
  }
  if (finished) last_sound_ = {ordinal, entry.source, known.kind};
}

void WatchedProcess::take_in_scan(uint64_t ordinal, const KnownKind& known, watcher::Word finding) {
  ++scanned_;
  DistinctCall& distinct = *known.distinct;
  unsigned char& skip_dump = trace().skip_dump[trace().entry(ordinal).policy % watcher::kMaxPolicies];
  if (finding == watcher::kAllFinite) {
    if (++distinct.clean_in_a_row == kCleanCallsToForget && !distinct.is_wrong)
      distinct.turned_non_finite = skip_dump = 0;
    return trail_.see_clean(known);
  }
  const bool inputs_were_finite = finding == watcher::kOnlyOutputsBad;
  distinct.clean_in_a_row = 0;
  if (inputs_were_finite) {
    const auto next = static_cast<uint64_t>(++distinct.turned_non_finite + 1);
    skip_dump = distinct.is_wrong || (next > kKeptInARow && !std::has_single_bit(next)) ? 1 : 0;
  }
  trail_.see(known, inputs_were_finite, [&] {
    const size_t input = finding - watcher::kBadInput;
    const Strings& names = known.kind->region_names;
    return NonFiniteTracker::Event{known, place_at(ordinal, known),
                                   last_sound_.kind ? std::optional(place_of(last_sound_)) : std::nullopt,
                                   inputs_were_finite || input >= names.size() ? "" : names[input]};
  });
}

void WatchedProcess::empty_dumps(bool finally) {
  for (const auto& [context, dump] : dumps_) {
    const uint64_t ordinal = dump.memory != nullptr ? latest(dump.header().ordinal) : 0;
    if (ordinal == 0 || !(finally || shared_.checker.has_room())) continue;
    if (const KnownKind* known = known_at(ordinal); known != nullptr && !known->distinct->is_wrong) {
      int64_t bytes = 0;
      for (const watcher::Region& region : known->kind->regions)
        bytes += static_cast<int64_t>(region.kept_bytes());
      if (const std::shared_ptr<SharedMemory> copy = SharedMemory::make(bytes)) {
        copy->close_path();
        std::memcpy(copy->data(), dump.memory->data() + watcher::kDumpHeaderBytes, bytes);
        check_later(*known, place_at(ordinal, *known), bytes, [kind = known->kind, ordinal, copy] {
          return std::make_shared<Snapshot>(kept_snapshot(*kind, ordinal, copy));
        });
      }
    }
    dump.header().ordinal = 0;
    __atomic_add_fetch(&dump.header().turn, 1, __ATOMIC_RELEASE);
  }
}

void WatchedProcess::fail(const watcher::Report& report, Incident incident) {
  const std::lock_guard lock(mutex_);
  const bool computes = report.kind == watcher::Report::Kind::outcome;
  const KnownKind* known = computes ? known_at(report.ordinal) : nullptr;
  incident.call = known != nullptr ? place_at(report.ordinal, *known)
                                   : place_of({report.ordinal, report.source, incident.subject});
  if (!incident.subject->breach.empty() && !breach_)
    breach_ = {.kind = Incident::Kind::breach,
               .call = incident.call,
               .subject = incident.subject,
               .detail = incident.subject->breach};
  if (report.gpu_error != 0 && !first_after_fault_) {
    // Without the watcher's kernels, nothing shows whether the call had begun.
    const bool begun =
        known != nullptr && latest(trace().entry(report.ordinal).progress.begun) == report.ordinal;
    first_after_fault_ = incident;
    first_after_fault_->kind = begun ? Incident::Kind::faulted : Incident::Kind::earlier_fault;
  }
  if (!incident.failure || (report.gpu_error != 0 && shared_.options.checks)) return;
  Thread& thread = threads_[report.thread];
  if (thread.failed) survive(thread, incident.subject.get());
  thread.failed = {std::move(incident),
                   known != nullptr
                       ? *known
                       : KnownKind{.kind = nullptr, .distinct = nullptr, .place = ++shared_.kinds_seen}};
}

void WatchedProcess::survive(Thread& thread, const CallKind* next) {
  const Failed failed = *std::exchange(thread.failed, std::nullopt);
  const Incident& incident = failed.incident;
  const bool retried = next != nullptr && next->is_other_engine_for(*incident.subject);
  fold({incident.subject, nullptr, failed.known.place}, {.failure = incident.failure,
                                                         .retried = retried,
                                                         .gpu = incident.call->gpu,
                                                         .repeats = failed.known.kind ? 0 : 1});
  if (retried) return;
  if (is_refusal(incident.failure->status)) {
    if (refusals_survived_.size() < kMaxSurvived)
      ++refusals_survived_[fmt::format("{} with {}", incident.failure->call, incident.failure->status)];
  } else if (survived_.size() < kMaxSurvived) {
    survived_.push_back(incident);
  }
}

void WatchedProcess::fold(const KnownKind& known, const CallOutcome& outcome) {
  if (shared_.options.checks || (outcome.repeats == 0 && !outcome.failure && !outcome.last_before_crash))
    return;
  shared_.with_importer([&](Importer& importer) {
    importer.take_watched(known.kind->call.function, known.kind->read, known.place, outcome);
  });
}

}  // namespace dnnrepro
