#include "import/case_folder.hpp"

#include "model/case/print.hpp"
#include "ops/op.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxKeyBytes = size_t{8} << 20;  // bounds the memory that lists of lengths take
constexpr size_t kMaxNotes = 8;

void add_once(Strings& words, const std::string& word) {
  if (words.size() < kMaxNotes && !contains(words, word)) words.push_back(word);
}

}  // namespace

std::string folding_key(const CallReading& call) {
  std::string key = call.op;
  for (const auto& [name, value] : call.params) {
    key.append(1, ';').append(name);
    // Printing a large batch's lengths would take longer than all the rest.
    if (const auto* list = std::get_if<Ints>(&value)) {
      key.append(reinterpret_cast<const char*>(list->data()), list->size() * sizeof(int64_t));
    } else {
      key.append(value_text(value));
    }
  }
  return key;
}

void CaseFolder::join_call(Entry& entry, const CallReading& call, bool overrides) {
  const auto merge = [&](auto& into, const auto& from) {
    for (const auto& [name, value] : from) {
      if (overrides || !into.contains(name)) into[name] = value;
    }
  };
  merge(entry.joined.details, call.details);
  merge(entry.joined.null_tensors, call.null_tensors);
  merge(entry.joined.offsets, call.offsets);
  for (const std::string& note : call.notes) add_once(entry.joined.notes, note);
  add_once(entry.names, call.name);
  add_once(entry.parts, call.part);
  if (call.engine && !entry.outcome.failure) entry.engines[call.part] = *call.engine;
  entry.watched = entry.watched || call.live;
}

Case case_of_call(const CallReading& call) {
  CaseFolder::Entry alone{.joined = call, .parts = {call.part}};
  alone.failed_engine_params = call.engine_params;
  if (call.engine) alone.engines[alone.failed_part = call.part] = *call.engine;
  try {
    return CaseFolder::workload_of(alone);
  } catch (const KeyError& error) {
    throw UncoveredCall{fmt::format("no valid case: {}: {}", error.key(), error.what())};
  } catch (const InputError& error) {
    throw UncoveredCall{fmt::format("no valid case: {}", error.what())};
  }
}

void CaseFolder::add(const CallReading& call, int64_t place, const CallOutcome& outcome) {
  const bool fails = outcome.failure && !outcome.retried;
  const bool suspect = fails || outcome.last_before_crash;
  std::string key = folding_key(call);
  auto found = entries_.find(key);
  const size_t room = suspect ? 2 : 1;
  if (found == entries_.end() && !outcome.last_before_crash &&
      (entries_.size() >= room * kMaxImportedCases || key_bytes_ >= room * kMaxKeyBytes))
    throw UncoveredCall{"past the limit on distinct cases"};
  // Only these calls can change a case, so checking them is enough for workload_of() never to throw later.
  if (found == entries_.end() || suspect || !contains(found->second.parts, call.part)) case_of_call(call);
  if (found == entries_.end()) {
    key_bytes_ += key.size();
    found = entries_.emplace(std::move(key), Entry{{.op = call.op, .params = call.params}, place}).first;
  }
  Entry& entry = found->second;
  entry.place = std::min(entry.place, place);
  join_call(entry, call, suspect && !entry.outcome.failure);
  entry.calls += outcome.repeats;
  entry.outcome.last_before_crash |= outcome.last_before_crash;
  if (fails) entry.failure_place = std::max(entry.failure_place, place);
  if (suspect) entry.outcome.gpu = outcome.gpu;
  if (fails && !entry.outcome.failure) {
    entry.outcome.failure = outcome.failure;
    entry.failed_part = call.engine ? call.part : "";
    entry.failed_engine_params = call.engine_params;
  } else if (outcome.failure && outcome.retried) {
    add_once(entry.joined.notes, fmt::format("Engine {} for {} gave {}, and the program went on to another.",
                                             call.engine.value_or(-1), call.part, outcome.failure->status));
  }
}

Case CaseFolder::workload_of(const Entry& entry) {
  const CallReading& joined = entry.joined;
  Case c{.schema = &op_named(joined.op), .params = joined.params};
  c.params.insert(joined.details.begin(), joined.details.end());
  JoinedCalls calls{.parts = entry.parts, .ran_engines = !entry.engines.empty()};
  if (!entry.failed_part.empty()) {
    calls.parts = {entry.failed_part};
    calls.failed_engine = entry.engines.at(entry.failed_part);
    c.params.insert(entry.failed_engine_params.begin(), entry.failed_engine_params.end());
  }
  for (const auto& [tensor, is_null] : joined.null_tensors) {
    if (is_null) calls.null_tensors.push_back(tensor);
  }
  c.note = join(op_of(c).join_calls(c, calls), " ");
  normalise(c);
  for (const auto& [tensor, elements] : joined.offsets) {
    if (elements != 0 && find_tensor(tensors_of(c), tensor) != nullptr) c.offsets[tensor] = elements;
  }
  return c;
}

void CaseFolder::describe(Case& c, const Entry& entry, const std::optional<Version>& cudnn,
                          std::string_view origin) {
  const CallOutcome& outcome = entry.outcome;
  c.tags = {"captured"};
  // One run of the case makes a call for each part, such as forward and backward.
  if (!outcome.failure)
    c.weight = std::max<int64_t>(1, entry.calls / std::max<int64_t>(1, std::ssize(entry.parts)));
  Strings names = entry.names;  // threads hand in their calls in any order
  std::ranges::stable_partition(names, [](const std::string& name) { return !has_text(name, "Backward"); });
  c.title = fmt::format("{} of {}", counted(entry.calls, "call"), join(names));
  Strings notes{fmt::format("From {}{}.", entry.watched ? "a program's calls" : origin,
                            cudnn ? " of cuDNN " + cudnn->text() : "")};
  if (outcome.failure) {
    c.tags.emplace_back("failed");
    c.title = fmt::format("{} failed with {}", outcome.failure->call, outcome.failure->status);
    if (!outcome.failure->message.empty()) notes.push_back("cuDNN said: " + outcome.failure->message + ".");
  } else if (outcome.last_before_crash) {
    c.tags.emplace_back("last-call");
    notes.emplace_back("This came last before the program or its log ended badly.");
  }
  Strings engines;
  for (const auto& [part, engine] : entry.engines) engines.push_back(fmt::format("{} for {}", engine, part));
  if (!engines.empty()) notes.push_back(fmt::format("The program ran engine {}.", join(engines)));
  if (!c.note.empty()) notes.push_back(c.note);
  notes.emplace_back(entry.watched ? kDataNotSaved : "Assumed: the data, which no log holds.");
  append(notes, entry.joined.notes);
  c.note = join(notes, " ");
}

std::vector<ImportedCase> CaseFolder::cases(const std::optional<Version>& cudnn,
                                            std::string_view origin) const {
  std::vector<const Entry*> ordered = map_each(entries_, [](const auto& keyed) { return &keyed.second; });
  std::ranges::sort(ordered, {}, &Entry::place);

  std::vector<ImportedCase> cases;
  std::map<std::string, size_t> by_id;
  for (const Entry* entry : ordered) {
    ImportedCase found{
        workload_of(*entry),  entry->calls,       entry->outcome.failure,    entry->outcome.last_before_crash,
        entry->failure_place, entry->outcome.gpu, folding_key(entry->joined)};
    describe(found.c, *entry, cudnn, origin);
    found.c.id = generated_id(found.c);
    if (const auto same = by_id.find(found.c.id);
        same != by_id.end() && fingerprint(cases[same->second].c) != fingerprint(found.c)) {
      found.c.id = fmt::format("{}/{}", found.c.op(), fingerprint(found.c));
    }
    // Calls that differ only in whether they state a default come to the same case.
    const auto [slot, is_new] = by_id.emplace(found.c.id, cases.size());
    if (is_new) {
      cases.push_back(std::move(found));
      continue;
    }
    ImportedCase& kept = cases[slot->second];
    found.calls = kept.calls += found.calls;
    if (found.is_suspect() && !kept.failure) kept = std::move(found);
  }
  return cases;
}

}  // namespace dnnrepro
