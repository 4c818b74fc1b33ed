#include "explain/evidence/process.hpp"

#include "base/interrupt.hpp"
#include "explain/evidence/decode.hpp"

#include <charconv>
#include <functional>

namespace dnnrepro {
namespace {

constexpr double kSecondsOfAHang = 10;
constexpr double kLauncherExitSeconds = 60;  // that it may take to end after one of its processes has died

std::optional<LoggedFailure> failure_in(const Argument& body) {
  return LoggedFailure{"", replace_all(printable(body["status"].enumerator()), kStatusPrefix, ""),
                       printable(trim(body["message"].text().substr(0, 300)))};
}

std::string text_in(const Argument& body, const char* name) {
  const Argument* field = body.find(name);
  return field != nullptr ? field->text() : "";
}

// The watcher took these bytes from its room for copies, and gets them back when we are done with them.
std::shared_ptr<SharedMemory> lent(const std::shared_ptr<SharedMemory>& copy,
                                   const std::shared_ptr<SharedMemory>& trace) {
  return {copy.get(),
          [copy, trace](SharedMemory*) { trace->as<watcher::TraceBuffer>().copy_room += copy->bytes(); }};
}

}  // namespace

WatchedProcess::WatchedProcess(SharedState& shared, int id, size_t cudnn, std::shared_ptr<SharedMemory> trace)
    : shared_(shared),
      cudnn_(cudnn),
      history_{id, std::move(trace)},
      reader_(history_, failed_, unfinished_, std::bind_front(&WatchedProcess::take_kept, this)) {
  shared_.with_importer([&](Importer& importer) { importer.note_version(Version::of_cudnn(cudnn)); });
}

void WatchedProcess::take(const watcher::Parcel& parcel, std::shared_ptr<SharedMemory> memory) {
  const std::lock_guard lock(mutex_);
  const auto holds = [&](size_t bytes) {
    return memory != nullptr && std::cmp_greater_equal(memory->bytes(), bytes);
  };
  if (parcel.type != watcher::Parcel::Type::gpu) {
    reader_.add_copy(parcel, holds(watcher::kKeptHeaderBytes) ? lent(memory, history_.memory) : nullptr);
  } else if (holds(sizeof(watcher::GpuTrace))) {
    reader_.add_gpu(parcel.number, std::move(memory));
  }
}

void WatchedProcess::note_progress() {
  reader_.note_progress();
  calls_noted_ = trace().calls;
  mailbox_noted_ = trace().mailbox_written;
}

void WatchedProcess::follow(bool process_ended) {
  const std::lock_guard lock(mutex_);
  if (since_end_) return;
  if (process_ended) {
    trace().is_abandoned = true;
    reader_.times().close();
    note_progress();
  }
  // Each report is read after the calls that came before it, as far as the GPU has finished those.
  while (const std::optional<Message> message = next_message(trace(), mailbox_noted_)) {
    if (message->ordinal > 0) reader_.read_calls(std::min(calls_noted_, message->ordinal - 1), false);
    try {
      take(*message);
    } catch (const IncompleteCall&) {
      fmt::print(stderr, "dnnrepro: process {} sent a damaged report\n", id());
    }
    trace().mailbox_read = message->end;
  }
  reader_.read_calls(calls_noted_, process_ended);
  reader_.read_replays(process_ended);
  if (!process_ended) {
    reader_.times().look_at_memory(id());
    if (shared_.options.checks) schedule_.ask_for_a_sample();
    if (!shared_.options.checks) history_.lately_called.clear();
    return;
  }
  since_end_.emplace();
  reader_.close();
  schedule_.drop_snapshots();
}

void WatchedProcess::take(const Message& message) {
  const Argument& body = message.body;
  switch (message.type) {
    case watcher::Report::Type::hello:
      return take_hello(body);
    case watcher::Report::Type::files:
      for (const Argument& file : body.fields) shared_.note_library(file.text(), python_);
      return;
    case watcher::Report::Type::source:
      history_.sources[message.number] = {text_in(body, "line"), text_in(body, "through"),
                                          text_in(body, "module")};
      return;
    case watcher::Report::Type::kind:
      return take_kind(message);
    default:
      return take_failure(message);
  }
}

void WatchedProcess::take_hello(const Argument& body) {
  python_ = python_at(text_in(body, "program"), text_in(body, "folder"));
  if (const Argument* visible = body.find(watcher::kReportedVariables[0]))
    history_.visible_devices = visible->text();
  for (const char* name : std::span(watcher::kReportedVariables).subspan(1)) {
    const std::string text = text_in(body, name);
    int64_t rank = 0;
    if (!history_.rank && std::from_chars(text.data(), text.data() + text.size(), rank).ec == std::errc())
      history_.rank = rank;
  }
}

std::shared_ptr<const CallKind> WatchedProcess::kind_in(const Message& message) const {
  CallKind kind = read_kind(call_in(message.body), message.pointers, message.operands);
  kind.cudnn = Version::of_cudnn(cudnn_);
  kind.watchers_task = message.task;
  return std::make_shared<const CallKind>(std::move(kind));
}

void WatchedProcess::take_kind(const Message& message) {
  auto& kinds = history_.kinds;
  if (kinds.size() >= watcher::kMaxKinds) {
    const KnownKind oldest = kinds.extract(kinds.begin()).mapped();
    history_.lately_called.erase(oldest.id);
    shared_.import_calls(*oldest.kind, oldest.place, {.repeats = oldest.calls});
  }
  const std::shared_ptr<const CallKind> kind = kind_in(message);
  const KnownKind& known =
      kinds[message.number] = {kind, schedule_.distinct_call_of(*kind), message.number, ++shared_.kinds_seen};
  if (shared_.options.checks) schedule_.advise(known);
  if (!kind->breach.empty()) note_breach(kind, history_.place_of({message.ordinal, message.source, kind}));
}

void WatchedProcess::note_breach(const std::shared_ptr<const CallKind>& kind, const CallPlace& place) {
  if (!breach_)
    breach_ = {.kind = Incident::Kind::breach, .call = place, .subject = kind, .detail = kind->breach};
}

void WatchedProcess::take_failure(const Message& message) {
  const bool computes = message.type == watcher::Report::Type::failure;
  const auto found = computes ? history_.kinds.find(message.number) : history_.kinds.end();
  const KnownKind* known = found != history_.kinds.end() ? &found->second : nullptr;
  if (computes && known == nullptr) return;
  Incident incident{.kind = Incident::Kind::failed,
                    .subject = computes ? known->kind : kind_in(message),
                    .failure = failure_in(message.body)};
  incident.failure->call = incident.subject->call.function;
  incident.call = history_.place_of({message.ordinal, message.source, incident.subject});
  if (computes) {
    incident.call->step = history_.steps_of(message.source, *known) + 1;
    incident.snapshot = reader_.inputs_of(message.ordinal, *known);
    if (known->distinct->stage == DistinctCall::Stage::wanted)
      known->distinct->unchecked_because = "it failed";
  }
  if (shared_.options.checks && message.gpu_error == 0 && !is_refusal(incident.failure->status)) {
    // With no context, the program has not said which GPU it wanted.
    const Gpu gpu{.pci = incident.subject->pci.empty() ? "0" : incident.subject->pci};
    incident.memory =
        message.free_bytes >= 0 ? GpuMemory{message.free_bytes, message.total_bytes} : smi_memory(gpu);
    if (incident.memory && incident.memory->free_bytes < incident.memory->total_bytes / 5)
      incident.memory_holders = shared_.memory_holders(gpu);
  }
  if (!incident.subject->breach.empty()) note_breach(incident.subject, *incident.call);
  if (message.gpu_error != 0)
    unfinished_.add_after_fault(computes ? &trace().entry(message.ordinal) : nullptr, incident);
  if (message.gpu_error == 0 || !shared_.options.checks)
    failed_.add(message.thread, std::move(incident), known);
}

void WatchedProcess::take_kept(const KnownKind& known, const CallHistory::Seen& call, const KeptFiles& files,
                               bool has_failed) {
  using Priority = Checker::Priority;
  const DistinctCall& distinct = *known.distinct;
  if (files.before == nullptr && !has_failed) schedule_.count_kept(files.after->bytes());
  if (!known.kind->c || known.kind->live() == nullptr) return;
  if (!shared_.options.checks) {
    if (shared_.claim_sample(*known.kind)) shared_.add_sample(*snapshot_of(known.kind, call.ordinal, files));
    return;
  }
  if (has_failed ? distinct.is_wrong && distinct.times_checked >= kChecksOfAWrongCall
                 : distinct.stage == DistinctCall::Stage::given_up)
    return;
  KeptFiles counted = files;
  if (files.before == nullptr) {
    if (trace().copy_room <= 0 && !distinct.non_finite.empty()) return;
    trace().copy_room -= files.after->bytes();
    counted.after = lent(files.after, history_.memory);
  }
  const Priority priority = has_failed ? Priority::failure : schedule_.priority_of(known);
  const std::shared_ptr<Snapshot> snapshot = snapshot_of(known.kind, call.ordinal, counted);
  if (!schedule_.admit(known, *snapshot, trace().entry(call.ordinal).links)) return;
  schedule_.keep_for_backward_call(snapshot);
  shared_.checker.add(priority,
                      [self = shared_from_this(), known, place = history_.place_of(call), snapshot] {
                        Inspection inspection{Inspection::Outcome::unchecked, "it was interrupted"};
                        try {
                          inspection = inspect_call(*snapshot);
                        } catch (const std::exception& error) {
                          inspection.detail = fmt::format("its check failed: {}", error.what());
                        } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): it stays unchecked
                        }
                        const std::lock_guard lock(self->mutex_);
                        self->results_.record(known, place, snapshot, inspection);
                      });
}

std::optional<Incident> WatchedProcess::fault_incident(const Ending& ending, bool ended_with_program) {
  const std::string error = ran_into_gpu_error()                         ? gpu_error_text(trace().gpu_error)
                            : unfinished_.empty() || !ended_with_program ? ""
                                                                         : ending.gpu_fault;
  if (error.empty()) return {};
  Incident incident = unfinished_.fault(error);
  incident.unseen_work = reader_.summary().has_unfollowed_work;
  if (const auto& last = reader_.summary().last_finished; last.kind)
    incident.previous = history_.place_of(last);
  return incident;
}

std::vector<Incident> WatchedProcess::incidents(const Ending& ending, Strings& notes) {
  const std::lock_guard lock(mutex_);
  if (ending.is_over) reader_.end_runs();
  const TraceReader::Summary& summary = reader_.summary();
  // A worker that was killed long before the end has nothing to do with the program's final error.
  const bool ended_with_program =
      since_end_ && since_end_->seconds() - ending.since.seconds() < kLauncherExitSeconds;
  const std::optional<Incident> fault = fault_incident(ending, ended_with_program);
  // The process's own end counts, where it is known.
  Ending own = ending;
  own.failed = !ending.interrupted && (trace().has_exited ? trace().exit_status != 0 : ending.failed);
  FailedCalls::Sorted failed = failed_.sorted(own, ended_with_program, trace().calls);
  for (Incident& incident : failed.survived) incident.survived = true;

  std::vector<Incident> found;
  const auto add = [&](const std::vector<Incident>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  // Bad labels or lengths explain a fault, unless that came before them.
  const bool breach_came_first =
      breach_ && (!fault || !fault->call || breach_->call->ordinal <= fault->call->ordinal);
  if (breach_came_first && !(fault && fault->kind == Incident::Kind::earlier_fault))
    found.push_back(*breach_);
  if (fault) found.push_back(*fault);
  add(failed.fatal);
  if (!fault && ended_with_program)
    add(unfinished_.crashes(ending, !trace().has_exited,
                            ending.interrupted && summary.seconds_stalled > kSecondsOfAHang));
  std::vector<Incident> wrong = results_.wrong();
  for (Incident& incident : wrong) {
    incident.streams = std::ssize(summary.streams);
    incident.other_wrong_calls = std::ssize(wrong) - 1;
  }
  add(wrong);
  if (breach_ && !breach_came_first) found.push_back(*breach_);
  for (Incident& origin : summary.non_finite.origins(ending, notes)) {
    const auto is_same = [&](const Incident& other) {
      return other.kind == origin.kind && other.subject &&
             other.subject->identity == origin.subject->identity;
    };
    origin.unseen_work |= summary.first_unscanned && *summary.first_unscanned < origin.call->sequence;
    if (std::ranges::none_of(found, is_same)) found.push_back(std::move(origin));
  }
  add(failed.survived);
  add(results_.imprecise());
  for (const auto& [refusal, count] : failed.refusals)
    notes.push_back(fmt::format("The program went on after {} of {}.", counted(count, "refusal"), refusal));
  return found;
}

void WatchedProcess::add_coverage(Coverage& coverage) {
  const std::lock_guard lock(mutex_);
  coverage.seen += reader_.summary().seen;
  coverage.in_graphs += reader_.summary().in_graphs;
  coverage.scanned += reader_.summary().scanned;
  coverage.nearest = std::max(coverage.nearest, results_.nearest());
  schedule_.add_coverage(coverage);
  for (const auto& [id, known] : history_.kinds) {
    coverage.has_attention_backward |= known.kind->backward && known.kind->op == "attention";
    if (known.distinct->stage == DistinctCall::Stage::checked && known.kind->c)
      coverage.checked_ops.insert(known.kind->c->op());
  }
}

TimeAccount WatchedProcess::time_account() {
  const std::lock_guard lock(mutex_);
  return reader_.summary().times.account(history_);
}

void WatchedProcess::give_calls_to_importer(bool ended_badly) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, known] : history_.kinds)
    shared_.import_calls(*known.kind, known.place, {.repeats = known.calls});
  const bool any_failed = failed_.import_pending();
  const KnownKind* last = history_.known_at(trace().calls);
  if (ended_badly && !any_failed && last != nullptr && !ended_at_a_graph())
    shared_.import_calls(*last->kind, last->place,
                         {.last_before_crash = true, .gpu = last->kind->gpu, .repeats = 0});
}

}  // namespace dnnrepro
