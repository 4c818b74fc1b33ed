#include "import/importer.hpp"

#include "import/parse_call.hpp"
#include "import/queries.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxThreads = 64;
constexpr size_t kMaxUncoveredNames = 200;
constexpr size_t kMaxReasonBytes = 300;

// A traceback starts at the cause and ends with what the call returned.
LoggedFailure traceback_of(const LogRecord& record) {
  const std::string_view body = record.body;
  const std::string label = std::string(record.level == 'E' ? " Error: " : " Warning: ") += kStatusPrefix;
  LoggedFailure failure{record.function, status_from(body, body.rfind(label)), {}};
  if (const size_t at = body.find("Reason: ", body.find(label)); at != std::string_view::npos) {
    const std::string_view reason = body.substr(at + 8, kMaxReasonBytes);
    failure.message = printable(trim(reason.substr(0, reason.find('\n'))));
    std::ranges::replace_if(
        failure.message, [](unsigned char byte) { return byte > 126; }, '?');
  }
  return failure;
}

// What a program calls between a failure and its report, and what cuDNN calls from inside.
bool shows_no_progress(std::string_view function, std::string_view held) {
  return has_text(function, "Destroy") || function.ends_with("ErrorString") ||
         function == "cudnnGetVersion" || (function.starts_with(held) && function != held);
}

// Decided on the text, so that the many records that no reader wants are never parsed.
const CallReader* reader_of(const LogRecord& record, Importer::Reads reads) {
  if (reads == Importer::Reads::queries) {
    if (const CallReader* query = query_reader_for(record.function)) return query;
  }
  const CallReader* reader = reader_for(record.function);
  if (reader == nullptr) return nullptr;
  if (!reader->internal_name.empty() && reader->internal_name != record.function) return nullptr;
  const std::string_view first_line = std::string_view(record.body).substr(0, record.body.find('\n'));
  return has_text(first_line, reader->first_argument_type) ? reader : nullptr;
}

void keep_call(Call::Earlier& earlier, Call call, std::string_view forgets) {
  std::erase_if(earlier, [&](const auto& kept) {
    return kept->function == call.function || (!forgets.empty() && kept->function.starts_with(forgets));
  });
  earlier.push_back(std::make_shared<const Call>(std::move(call)));
}

}  // namespace

void Importer::take(const LogRecord& record) {
  ++result_.records;
  if (!result_.cudnn && record.version > 0) result_.cudnn = Version::of_cudnn(record.version);
  Thread& thread = thread_of(record);
  thread.last_place = result_.records;
  const CallReader* reader = record.level == 'I' ? reader_of(record, reads_) : nullptr;
  const bool is_detail = reader != nullptr && reader->role == CallReader::Role::detail;
  if (is_detail) take_detail(thread, record, *reader);
  release_previous(thread);
  if (record.level != 'I') {
    take_complaint(thread, record);
  } else if (is_status_record(record)) {
    take_status(thread, record);
  } else if (!is_detail) {
    take_call(thread, record, reader);
  }
  const bool broken = record.ending == LogRecord::Ending::broken;
  if (broken) ++result_.damaged_records;
  ends_abruptly_ = broken || (thread.fresh == &thread.compute && record.level == 'I' &&
                              (record.function.starts_with(thread.compute.function) ||
                               thread.compute.makes_inner_call(record.function)));
}

Importer::Thread& Importer::thread_of(const LogRecord& record) {
  const std::array key{record.stream, record.process, record.thread};
  if (threads_.size() >= kMaxThreads && !threads_.contains(key)) {
    const auto idlest =
        std::ranges::min_element(threads_, {}, [](const auto& one) { return one.second.last_place; });
    release_previous(idlest->second);
    release(idlest->second.compute, false);
    release(idlest->second.preparation, true);
    threads_.erase(idlest);
  }
  return threads_[key];
}

void Importer::take_call(Thread& thread, const LogRecord& record, const CallReader* reader) {
  if (thread.fresh != nullptr && thread.fresh->makes_inner_call(record.function)) return;
  const auto hold = [&] {
    return HeldCall{
        .function = record.function,
        .reader = reader,
        .reading = reader != nullptr ? readings_.read(record, *reader, thread.earlier) : RecordReading(),
        .place = result_.records,
        .outcome = {.gpu = record.gpu}};
  };
  if (reader != nullptr ? reader->role == CallReader::Role::compute : is_compute_function(record.function)) {
    saw_compute_call_ = true;
    release(thread.preparation, true);
    thread.previous = std::exchange(thread.compute, hold());
    thread.fresh = &thread.compute;
    return;
  }
  if (thread.fresh != nullptr && !shows_no_progress(record.function, thread.fresh->function))
    thread.fresh = nullptr;
  if (reader == nullptr) return;
  if (reader->role == CallReader::Role::preparation) {
    release(thread.preparation, true);
    thread.preparation = hold();
    thread.fresh = &thread.preparation;
  }
  if (!reader->reusable) keep_call(thread.earlier, call_of(record, *reader), reader->forgets);
}

void Importer::take_detail(Thread& thread, const LogRecord& record, const CallReader& reader) {
  HeldCall* held = thread.fresh;
  if (held == nullptr || held->function != reader.detail_of) return;
  RecordReading better = readings_.read(record, reader, {});
  if (better.incomplete) {
    if (better.damaged) ++result_.damaged_records;
    return;
  }
  if (better.call) {
    better.call->name = held->function;
    // Only the call itself has the pointers.
    if (held->reading.call && held->reading.call->op == better.call->op)
      better.call->offsets = held->reading.call->offsets;
  }
  held->reading = std::move(better);
}

void Importer::release_previous(Thread& thread) {
  if (thread.previous.function.empty()) return;
  const std::optional<CallReading>& before = thread.previous.reading.call;
  const std::optional<CallReading>& next = thread.compute.reading.call;
  thread.previous.outcome.retried =
      before && next && before->engine &&
      (next->engine != before->engine || next->engine_params != before->engine_params) &&
      before->part == next->part && before->params == next->params;
  release(thread.previous, false);
}

Importer::HeldCall* Importer::held_call_of(Thread& thread, std::string_view function) {
  if (thread.compute.function == function) return &thread.compute;
  HeldCall& preparation = thread.preparation;
  if (preparation.function != function) return nullptr;
  // Where a function's records are only partly read, this may be about a later one.
  return preparation.reader->first_argument_type.empty() || thread.fresh == &preparation ? &preparation
                                                                                         : nullptr;
}

// A refusal is logged as a warning, like a fallback that worked, and some are not logged at all. What tells
// them apart is a returned status, or the program asking for a status's text straight afterwards.
void Importer::take_status(Thread& thread, const LogRecord& record) {
  HeldCall* held =
      record.function == "cudnnGetErrorString" ? thread.fresh : held_call_of(thread, record.function);
  if (held == nullptr) return;
  const std::string status = parse_call(record).status;
  if (status.empty()) return;
  if (status == "SUCCESS") {
    held->outcome.failure.reset();
    thread.fresh = nullptr;
  } else if (held->outcome.failure) {
    held->outcome.failure->status = status;
  } else {
    held->outcome.failure = {held->function, status, held->warning ? held->warning->message : ""};
  }
}

void Importer::take_complaint(Thread& thread, const LogRecord& record) {
  LoggedFailure failure = traceback_of(record);
  if (failure.status.empty() || failure.status == "SUCCESS") return;
  HeldCall* held = held_call_of(thread, record.function);
  if (held == nullptr) {
    // Frameworks try engines until one accepts, so those refusals are routine.
    const bool routine =
        record.function.starts_with("cudnnBackend") && failure.status.starts_with("NOT_SUPPORTED");
    if (record.level == 'E' && !routine) result_.add_other_failure(failure);
    return;
  }
  thread.fresh = held;
  if (record.level == 'W' && (held->reader == nullptr || !held->reader->warning_is_refusal)) {
    held->warning = std::move(failure);
    return;
  }
  if (held->outcome.failure) failure.status = held->outcome.failure->status;
  held->outcome.failure = std::move(failure);
}

void Importer::release(HeldCall& slot, bool is_preparation) {
  HeldCall held = std::exchange(slot, {});
  std::optional<LoggedFailure>& failure = held.outcome.failure;
  if (held.reading.damaged) ++result_.damaged_records;
  if (held.function.empty() || (is_preparation && !failure && !held.outcome.last_before_crash)) return;
  if (held.reading.call) {
    if (failure) failure->call = held.reading.call->name;
    try {
      return folder_.add(*held.reading.call, held.place, held.outcome);
    } catch (const UncoveredCall& uncovered) {
      held.reading.uncovered = uncovered.reason;
    }
  }
  if (failure) result_.add_other_failure(*failure);
  std::string name = held.reading.call ? held.reading.call->name : held.function;
  if (!held.reading.uncovered.empty()) name += fmt::format(" ({})", held.reading.uncovered);
  if (result_.uncovered.size() >= kMaxUncoveredNames && !result_.uncovered.contains(name))
    name = "other calls";
  result_.uncovered[name] += held.outcome.repeats;
}

void Importer::take_watched(const std::string& function, const RecordReading& reading, int64_t place,
                            const CallOutcome& outcome) {
  result_.records += outcome.repeats;
  HeldCall held{.function = function, .reading = reading, .place = place, .outcome = outcome};
  release(held, false);
}

void Importer::mark_last_call() {
  HeldCall* last = nullptr;
  for (auto& [key, thread] : threads_) {
    for (HeldCall* held : {&thread.compute, &thread.preparation}) {
      if (held->function.empty()) continue;
      if (held->outcome.failure) return;  // that explains the ending
      // A graph that was built and never run counts: no engine may have accepted it.
      const bool counts = held == &thread.compute || !held->reader->first_argument_type.empty();
      if (counts && (last == nullptr || held->place > last->place)) last = held;
    }
  }
  if (last == nullptr) return;
  if (fatal_status_.empty()) {
    last->outcome.last_before_crash = true;
  } else {
    last->outcome.failure = {last->function, fatal_status_, ""};
  }
}

Imported Importer::finish(std::optional<bool> ended_badly) {
  for (auto& [key, thread] : threads_) release_previous(thread);
  if (ended_badly.value_or(ends_abruptly_)) mark_last_call();
  for (auto& [key, thread] : threads_) {
    release(thread.compute, false);
    release(thread.preparation, true);
  }
  result_.cases = folder_.cases(result_.cudnn);
  return std::move(result_);
}

}  // namespace dnnrepro
