#include "explain/evidence/trace_reader.hpp"

#include <bit>

namespace dnnrepro {
namespace {

constexpr int64_t kDumpsInARow = 4;  // after that, tensors are dumped only at the 8th, 16th... bad call
constexpr int64_t kCleanCallsToForget = 64;
constexpr int64_t kLongestTrial = 16;  // calls that an autotuner gives one engine

}  // namespace

void TraceReader::read(bool process_ended) {
  using EntryStage = watcher::Entry::Stage;
  for (const uint64_t calls = history_.trace().calls; next_ordinal_ <= calls; ++next_ordinal_) {
    const watcher::Entry& entry = history_.trace().entry(next_ordinal_);
    const bool is_entered = entry.ordinal == next_ordinal_;
    const EntryStage stage = entry.stage;
    const bool is_over =
        is_entered && (stage == EntryStage::over || (stage == EntryStage::awaiting_scan &&
                                                     latest(entry.progress.scanned) == next_ordinal_));
    // One stream may stand still while others go on. Its call is skipped before the ring overwrites theirs.
    if (!is_over && !process_ended && calls - next_ordinal_ < watcher::kRingEntries / 2) return;
    KnownKind* known = history_.known_at(next_ordinal_);
    if (known == nullptr) {
      if (!process_ended && !summary_.first_unscanned) summary_.first_unscanned = next_ordinal_;
      continue;
    }
    if (!process_ended) since_progress_ = Stopwatch();
    if (!is_over && process_ended)
      unfinished_.add(entry,
                      {Incident::Kind::crashed, history_.place_at(next_ordinal_, *known), {}, known->kind});
    read_call(next_ordinal_, *known);
  }
  if (process_ended) summary_.seconds_stalled = since_progress_.seconds();
  since_progress_ = Stopwatch();
}

void TraceReader::read_call(uint64_t ordinal, KnownKind& known) {
  const watcher::Entry& entry = history_.trace().entry(ordinal);
  const CallKind& kind = *known.kind;
  ++known.calls;
  if (kind.is_warm_up()) {
    ++summary_.warm_ups;
    return;
  }
  failed_.see_call(entry.thread, ordinal, kind);
  count_run(entry.thread, known);
  if (entry.source != 0) known.distinct->note_source(entry.source);
  summary_.has_unfollowed_work |= kind.recorded || (!kind.followed && history_.trace().gpu_error == 0);

  const bool finished = latest(entry.progress.scanned) == ordinal;
  if (finished && !kind.regions.empty()) {
    read_scan(ordinal, known, latest(entry.progress.finding));
  } else if (!summary_.first_unscanned && (finished || !kind.followed)) {
    summary_.first_unscanned = ordinal;
  }
  if (finished) summary_.last_finished = {ordinal, entry.source, known.kind};
}

// A run is one thread's equal calls in a row. Their number and length tell an autotuner's trials from real
// use.
void TraceReader::count_run(uint32_t thread, const KnownKind& known) {
  if (last_.size() > kMaxThreads) last_.extract(last_.begin()).mapped().distinct->end_run();
  const KnownKind last = std::exchange(last_[thread], known);
  if (last.kind != nullptr && last.kind->task != known.kind->task) last.distinct->end_run();
  if (last.distinct != known.distinct) {
    ++known.distinct->runs;
  } else if (++known.distinct->repeats > kLongestTrial) {
    known.distinct->in_use = true;
  }
}

void TraceReader::end_runs() {
  for (const auto& [thread, last] : last_) last.distinct->end_run();
}

void TraceReader::read_scan(uint64_t ordinal, const KnownKind& known, watcher::Word finding) {
  ++summary_.scanned;
  DistinctCall& distinct = *known.distinct;
  unsigned char& skip_dump =
      history_.trace().skip_dump[history_.trace().entry(ordinal).policy % watcher::kMaxPolicies];
  if (finding == watcher::kAllFinite) {
    if (++distinct.clean_in_a_row == kCleanCallsToForget && !distinct.is_wrong)
      distinct.turned_non_finite = skip_dump = 0;
    return summary_.non_finite.see_clean(known);
  }
  const bool inputs_were_finite = finding == watcher::kOnlyOutputsBad;
  distinct.clean_in_a_row = 0;
  if (inputs_were_finite) {
    const auto next = static_cast<uint64_t>(++distinct.turned_non_finite + 1);
    skip_dump = distinct.is_wrong || (next > kDumpsInARow && !std::has_single_bit(next)) ? 1 : 0;
  }
  summary_.non_finite.see(known, inputs_were_finite, [&] {
    const size_t input = finding - watcher::kBadInput;
    const CallHistory::Seen& last = summary_.last_finished;
    const Strings& names = known.kind->region_names;
    return NonFiniteTracker::Event{known, history_.place_at(ordinal, known),
                                   last.kind ? std::optional(history_.place_of(last)) : std::nullopt,
                                   inputs_were_finite || input >= names.size() ? "" : names[input]};
  });
}

}  // namespace dnnrepro
