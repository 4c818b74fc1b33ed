#include "explain/evidence/trace_reader.hpp"

#include <bit>

namespace dnnrepro {
namespace {

using EntryStage = watcher::Entry::Stage;

constexpr int64_t kKeptInARow = 4;  // after that, tensors are kept only at the 8th, 16th... bad call
constexpr int64_t kCleanCallsToForget = 64;
constexpr int64_t kLongestTrial = 16;  // calls that an autotuner gives one engine
constexpr size_t kMaxSites = 1 << 16;
constexpr size_t kMaxStreams = 64;
constexpr uint64_t kCallsThatInputsAreKept = 4096;  // in case the call's failure is yet to be reported
constexpr uint32_t kThreadOfReplays = 0;

// "x holds a NaN or an infinity, in sample 3 of the batch"
std::string bad_input_text(const CallKind& kind, watcher::Word bad_inputs, watcher::Word place) {
  const bool is_placed = place != 0 && watcher::region_of_place(place) < watcher::kMaxRegions &&
                         (bad_inputs >> watcher::region_of_place(place) & 1) != 0;
  const size_t region = is_placed ? watcher::region_of_place(place) : std::countr_zero(bad_inputs);
  const std::string text = kind.region_names.at(region) + " holds a NaN or an infinity";
  const std::optional<int64_t> sample =
      is_placed ? kind.sample_at(region, static_cast<int64_t>(watcher::byte_of_place(place))) : std::nullopt;
  return sample ? fmt::format("{}, in sample {} of the batch", text, *sample) : text;
}

}  // namespace

void TraceReader::add_copy(const watcher::Parcel& parcel, std::shared_ptr<SharedMemory> memory) {
  KeptFiles& files = copies_[parcel.number];
  (parcel.type == watcher::Parcel::Type::before ? files.before : files.after) = std::move(memory);
  ++parcels_[parcel.number];
}

std::shared_ptr<const Snapshot> TraceReader::inputs_of(uint64_t ordinal, const KnownKind& known) const {
  const auto files = copies_.find(ordinal);
  if (files == copies_.end() || files->second.before == nullptr || !known.kind->c) return nullptr;
  const std::shared_ptr<const Snapshot> snapshot = snapshot_of(known.kind, ordinal, {files->second.before});
  const LiveTensors* live = snapshot->kind->live();
  return snapshot->kind->c && live != nullptr && live->carried.empty() && snapshot->lacks.empty() ? snapshot
                                                                                                  : nullptr;
}

void TraceReader::note_progress() {
  for (auto& [context, gpu] : gpus_) gpu.note_progress();
}

bool TraceReader::is_over(const watcher::Entry& entry) {
  const EntryStage stage = entry.stage;
  return entry.ordinal == next_ordinal_ && stage != EntryStage::entered &&
         (stage != EntryStage::awaiting_scan || latest(entry.progress.end.scanned) == next_ordinal_) &&
         (entry.copies == 0 || parcels_[next_ordinal_] >= entry.copies);
}

void TraceReader::read_calls(uint64_t last, bool process_ended) {
  for (; next_ordinal_ <= last; ++next_ordinal_) {
    const watcher::Entry& entry = history_.trace().entry(next_ordinal_);
    const bool over = is_over(entry);
    // One stream may stand still while others go on. Its call is skipped before the ring overwrites theirs.
    if (!over && !process_ended && history_.trace().calls - next_ordinal_ < watcher::kRingEntries / 2) return;
    if (!process_ended) since_progress_ = Stopwatch();
    KnownKind* known = history_.known_at(next_ordinal_);
    if (known == nullptr) {
      // A process may end between taking a number and writing its entry.
      if (!process_ended || entry.ordinal >= next_ordinal_) pass_over();
      continue;
    }
    read_call(entry, *known);
    if (!over && process_ended) {
      unfinished_.add(
          entry.stage == EntryStage::entered              ? Incident::Kind::crashed
          : latest(entry.progress.begun) == next_ordinal_ ? Incident::Kind::faulted
                                                          : Incident::Kind::earlier_fault,
          {{}, history_.place_at(next_ordinal_, *known), {}, known->kind, inputs_of(next_ordinal_, *known)});
    } else if (!over) {
      for (const auto& [context, gpu] : gpus_) gpu.release_buffers();
    }
    parcels_.erase(next_ordinal_);
    if (!copies_.empty() && copies_.begin()->first + kCallsThatInputsAreKept < next_ordinal_)
      copies_.erase(copies_.begin());
  }
  if (!process_ended && last == history_.trace().calls) since_progress_ = Stopwatch();
  if (process_ended) summary_.seconds_stalled = since_progress_.seconds();
}

void TraceReader::pass_over() {
  ++summary_.seen;
  if (!summary_.first_unscanned) summary_.first_unscanned = history_.sequence + 1;
  for (const auto& [context, gpu] : gpus_) gpu.release_buffers();
}

void TraceReader::read_call(const watcher::Entry& entry, KnownKind& known) {
  const CallKind& kind = *known.kind;
  ++known.calls;
  summary_.times.see_call(known, entry);
  if (kind.warms_up) return;
  failed_.see_call(entry.thread, next_ordinal_, kind);
  if (entry.source != 0) known.distinct->note_source(entry.source);
  if (entry.stage == EntryStage::in_graph) return add_site(entry, known);

  const bool finished = latest(entry.progress.end.scanned) == next_ordinal_;
  if (const auto gpu = gpus_.find(kind.context); finished && gpu != gpus_.end())
    read_replays(gpu->second, entry.progress.end.replays + 1);
  count_run(entry.thread, known);
  if (summary_.streams.size() < kMaxStreams) summary_.streams.insert(entry.stream);
  summary_.has_unfollowed_work |= kind.recorded || (!kind.followed && history_.trace().gpu_error == 0);
  read_run(known, history_.count_call(next_ordinal_, known), finished ? &entry.progress : nullptr);
}

void TraceReader::add_site(const watcher::Entry& entry, const KnownKind& known) {
  // XLA records a call again whenever its tensors move. What was replayed longest ago is the likeliest to be
  // gone.
  if (sites_.size() >= kMaxSites) {
    std::vector<uint64_t> ages;
    for (const auto& [ordinal, site] : sites_) ages.push_back(site.last_sequence);
    std::ranges::nth_element(ages, ages.begin() + kMaxSites / 2);
    std::erase_if(sites_, [&](const auto& site) { return site.second.last_sequence <= ages[kMaxSites / 2]; });
  }
  const uint32_t source = history_.source_of({next_ordinal_, entry.source, known.kind}, entry.links).first;
  sites_.insert({next_ordinal_, {known, {next_ordinal_, source, known.kind}, history_.sequence}});
}

void TraceReader::read_replays(bool process_ended) {
  for (auto& [context, gpu] : gpus_) {
    read_replays(gpu, gpu.finished);
    // Several streams may each have been in a call.
    for (unsigned replay = gpu.next; process_ended && replay - gpu.next < kMaxStreams; ++replay) {
      const auto site = sites_.find(latest(gpu.slot(replay).begun));
      if (site == sites_.end() || gpu.holds(replay)) continue;
      CallHistory::Seen call = site->second.call;
      ++call.step;
      unfinished_.add(Incident::Kind::faulted, {{}, history_.place_of(call), {}, call.kind});
    }
  }
}

void TraceReader::read_replays(GpuTrace& gpu, unsigned before) {
  for (; static_cast<int>(before - gpu.next) > 0 && gpu.is_over(gpu.next); ++gpu.next) {
    const watcher::Progress progress = gpu.slot(gpu.next);
    const bool is_held = gpu.holds(gpu.next);
    if (is_held && progress.end.scanned >= next_ordinal_) return;  // its recording has not been read yet
    if (is_held) gpu.slot(gpu.next).begun = 0;
    ++summary_.in_graphs;
    const auto site = is_held ? sites_.find(progress.end.scanned) : sites_.end();
    if (site == sites_.end()) {
      pass_over();
      continue;
    }
    const KnownKind& known = site->second.known;
    CallHistory::Seen call = site->second.call;
    call.step = ++site->second.call.step;
    call.sequence = site->second.last_sequence = ++history_.sequence;
    count_run(kThreadOfReplays, known);
    known.distinct->in_use = true;
    read_run(known, call, &progress);
  }
}

// `progress` is null if the GPU did not get to the end of the call, or was not followed there.
void TraceReader::read_run(const KnownKind& known, CallHistory::Seen call,
                           const watcher::Progress* progress) {
  const CallKind& kind = *known.kind;
  ++summary_.seen;
  history_.lately_called.try_emplace(known.id, known);
  bool has_failed = false;
  if (progress != nullptr && kind.output_regions != 0) {
    has_failed = read_scan(known, call, progress->finding);
  } else if (!summary_.first_unscanned && (progress != nullptr || !kind.followed)) {
    summary_.first_unscanned = call.sequence;
  }
  KeptFiles files;
  if (progress != nullptr) {
    summary_.times.see_gpu_time(known, call.source, progress->end.nanoseconds);
    if (gpus_.contains(kind.context)) files.after = gpus_.at(kind.context).take_kept(progress->end);
    summary_.last_finished = call;
  }
  const auto copy = kind.recorded ? copies_.end() : copies_.find(call.ordinal);
  if (copy != copies_.end() && copy->second.before != nullptr &&
      (copy->second.after != nullptr || !kind.followed))
    files = copies_.extract(copy).mapped();
  if (files.before != nullptr || files.after != nullptr) on_kept_(known, call, files, has_failed);
}

// A run is one thread's equal calls in a row. Their number and length tell an autotuner's trials from real
// use.
void TraceReader::count_run(uint32_t thread, const KnownKind& known) {
  if (last_.size() > kMaxThreads) last_.extract(last_.begin()).mapped().distinct->end_run();
  const KnownKind last = std::exchange(last_[thread], known);
  if (last.kind != nullptr && last.kind->task != known.kind->task) last.distinct->end_run();
  if (last.distinct != known.distinct) {
    if (++known.distinct->runs == 1 && last.kind != nullptr && known.kind->is_other_engine_for(*last.kind))
      known.distinct->began_as_trial = true;
  } else if (++known.distinct->repeats > kLongestTrial) {
    known.distinct->in_use = true;
  }
}

void TraceReader::end_runs() {
  for (const auto& [thread, last] : last_) last.distinct->end_run();
}

void TraceReader::close() {
  gpus_.clear();
  copies_.clear();
  sites_.clear();
}

// True if its outputs are not finite.
bool TraceReader::read_scan(const KnownKind& known, const CallHistory::Seen& call,
                            const watcher::Finding& finding) {
  ++summary_.scanned;
  const CallKind& kind = *known.kind;
  DistinctCall& distinct = *known.distinct;
  const auto keep_failures = [&](bool more) {
    watcher::Advice& advice = history_.trace().advice_on(known.id);
    if (advice.kind == known.id) advice.has_enough_failures = !more || distinct.is_wrong || !kind.c;
  };
  const watcher::Word bad = finding.nan | (finding.minus_infinity & ~kind.mask_regions);
  if ((bad & kind.output_regions) == 0) {
    if (++distinct.clean_in_a_row == kCleanCallsToForget) {
      distinct.turned_non_finite = 0;
      keep_failures(true);
    }
    summary_.non_finite.see_clean(known);
    return false;
  }
  const watcher::Word bad_inputs = bad & kind.input_regions;
  distinct.clean_in_a_row = 0;
  if (bad_inputs == 0) {
    const auto next = static_cast<uint64_t>(++distinct.turned_non_finite + 1);
    keep_failures(next <= kKeptInARow || std::has_single_bit(next));
  }
  summary_.non_finite.see(known, bad_inputs == 0, [&] {
    const CallHistory::Seen& last = summary_.last_finished;
    return NonFiniteTracker::Event{known, history_.place_of(call),
                                   last.kind ? std::optional(history_.place_of(last)) : std::nullopt,
                                   bad_inputs == 0 ? "" : bad_input_text(kind, bad_inputs, finding.place)};
  });
  return true;
}

}  // namespace dnnrepro
