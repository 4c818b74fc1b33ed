#include "explain/evidence/non_finite.hpp"

namespace dnnrepro {
namespace {

using Outcome = Inspection::Outcome;
using Event = NonFiniteTracker::Event;

constexpr int64_t kMaxEvents = 64;  // of forward calls, and of backward calls
// A loss scaler halves its scale at each bad step, and needs some 20 of them. But accumulated gradients and
// checkpointed layers make many backward passes of each step.
constexpr int64_t kMaxLossScalerPasses = 4096;

// The inspection of this very call, or else of another call like it.
const DistinctCall::Inspected* inspection_of(const Event& event, bool or_another) {
  const auto& inspected = event.known.distinct->non_finite;
  if (inspected.contains(event.call.sequence)) return &inspected.at(event.call.sequence);
  return or_another && event.bad_input.empty() && !inspected.empty() ? &inspected.begin()->second : nullptr;
}

Outcome outcome_of(const Event& event) {
  const DistinctCall::Inspected* inspected = inspection_of(event, true);
  return inspected != nullptr ? inspected->inspection.outcome : Outcome::unclear;
}

// Padding holds whatever was there before, so a non-finite value in such a call may mean nothing.
bool may_be_padding(const Event& event) {
  return event.known.kind->live()->padded &&
         !contains(std::array{Outcome::right, Outcome::wrong, Outcome::overflow}, outcome_of(event));
}

bool matters(const Event& event) {
  return event.known.distinct->in_use && outcome_of(event) != Outcome::right && !may_be_padding(event);
}

// Whether the event is only a consequence of an earlier call that had no defined result.
bool follows_from(const Event& event, const Event* undefined) {
  if (undefined == nullptr) return false;
  if (event.bad_input.empty()) return outcome_of(event) == Outcome::undefined;
  return !event.follows_clean_call || event.known.kind->workload == undefined->known.kind->workload;
}

std::string call_number(const Event& event) { return with_commas(static_cast<int64_t>(event.call.ordinal)); }

Incident incident_of(const Event& event) {
  Incident incident{Incident::Kind::unclear, event.call, event.previous, event.known.kind};
  const DistinctCall::Inspected* inspected = inspection_of(event, false);
  if (inspected == nullptr) {
    if (!event.bad_input.empty()) incident.kind = Incident::Kind::nonfinite_input;
    const CallKind& kind = *event.known.kind;
    incident.detail = !event.bad_input.empty() ? event.bad_input
                      : kind.c                 ? "its tensors could not be kept"
                               : "it cannot be checked: " + event.known.distinct->unchecked_because;
    return incident;
  }
  static const std::map<Outcome, Incident::Kind> kinds{
      {Outcome::wrong, Incident::Kind::wrong},
      {Outcome::nonfinite_input, Incident::Kind::nonfinite_input},
      {Outcome::overflow, Incident::Kind::overflow},
      {Outcome::undefined, Incident::Kind::undefined}};
  if (kinds.contains(inspected->inspection.outcome)) incident.kind = kinds.at(inspected->inspection.outcome);
  incident.detail = inspected->inspection.detail;
  // The scan knows the sample too.
  if (incident.kind == Incident::Kind::nonfinite_input && has_text(event.bad_input, "sample"))
    incident.detail = event.bad_input + ": " + incident.detail;
  incident.snapshot = inspected->snapshot;
  return incident;
}

}  // namespace

void NonFiniteTracker::enter_pass(const CallKind& kind) {
  if (kind.backward && !in_backward_pass_) {
    if (!latest_backward_) bad_passes_in_a_row_ = 0;
    latest_backward_.reset();
  }
  in_backward_pass_ = kind.backward;
  const auto has_little_range = [](const PlacedTensor& tensor) {
    return is_real(tensor.spec.type) && largest_finite(tensor.spec.type) <= largest_finite(DType::f16);
  };
  may_scale_loss_ = may_scale_loss_ || (kind.backward && std::ranges::any_of(kind.tensors, has_little_range));
}

void NonFiniteTracker::see_clean(const KnownKind& known) {
  last_was_clean_ = true;
  if (known.kind->c) enter_pass(*known.kind);
}

void NonFiniteTracker::see(const KnownKind& known, bool inputs_were_finite,
                           const std::function<Event()>& describe) {
  const CallKind& kind = *known.kind;
  enter_pass(kind);
  const auto event = [&, after_clean = std::exchange(last_was_clean_, false)] {
    Event made = describe();
    made.follows_clean_call = after_clean;
    return made;
  };
  if (kind.backward && !latest_backward_ && !kind.live()->padded) {
    latest_backward_ = event();
    ++bad_passes_in_a_row_;
    ++bad_passes_;
  }
  const auto same_way = [&](const Kept& kept) { return kept.event.known.kind->backward == kind.backward; };
  const auto same = [&](const Kept& kept) {
    return kept.event.known.distinct == known.distinct && kept.event.bad_input.empty() == inputs_were_finite;
  };
  if (std::ranges::count_if(first_events_, same_way) < kMaxEvents &&
      std::ranges::none_of(first_events_, same))
    first_events_.push_back({event(), kind.backward ? std::nullopt : latest_backward_});
}

const Event* NonFiniteTracker::first_event(bool backward, const Event* undefined) const {
  for (const Kept& kept : first_events_) {
    if (kept.event.known.kind->backward != backward || !matters(kept.event) ||
        follows_from(kept.event, undefined))
      continue;
    // Bad gradients that were applied show in the next forward pass.
    const bool came_back =
        kept.from_backward && matters(*kept.from_backward) && !follows_from(*kept.from_backward, undefined);
    return came_back ? &*kept.from_backward : &kept.event;
  }
  return nullptr;
}

const Event* NonFiniteTracker::origin(const Ending& ending, const Event* undefined, Strings& notes) const {
  const Event* forward = first_event(false, undefined);
  const Event* backward = first_event(true, undefined);
  if (backward == nullptr) return forward;
  // Without f16, only a defect makes finite inputs give gradients that are not, short of a true overflow.
  const bool is_suspect =
      !may_scale_loss_ && backward->bad_input.empty() && outcome_of(*backward) != Outcome::overflow;
  if (forward != nullptr)
    return is_suspect && backward->call.sequence < forward->call.sequence ? backward : forward;
  if (is_suspect) return backward;
  const bool lasted = bad_passes_in_a_row_ > kMaxLossScalerPasses || ending.blames_numbers ||
                      (!may_scale_loss_ && ending.is_over && !ending.failed);
  if (lasted && latest_backward_ && matters(*latest_backward_) && !follows_from(*latest_backward_, undefined))
    return &*latest_backward_;
  notes.push_back(
      fmt::format("Gradients were not finite in {}, as under a loss scaler, and no forward call was harmed.",
                  bad_passes_ == 1 ? "1 backward pass" : with_commas(bad_passes_) + " backward passes"));
  return nullptr;
}

std::vector<Incident> NonFiniteTracker::origins(const Ending& ending, Strings& notes) const {
  const Event* event = origin(ending, nullptr, notes);
  if (event != nullptr && outcome_of(*event) == Outcome::undefined && !ending.blames_numbers) {
    notes.push_back(fmt::format("Call {} has no defined result, as for a row that is masked entirely.",
                                call_number(*event)));
    event = origin(ending, event, notes);
  }
  const bool died_of_something_else = ending.failed && !ending.exception.empty() && !ending.blames_numbers;
  if (event != nullptr && !event->bad_input.empty() && died_of_something_else &&
      event->known.distinct->clean_in_a_row > 0) {
    notes.push_back(
        fmt::format("An input of call {} was not finite, and the program got over it.", call_number(*event)));
    event = nullptr;
  }
  std::vector<Incident> found;
  const auto padded = std::ranges::find_if(first_events_, may_be_padding, &Kept::event);
  if (padded != first_events_.end()) {
    notes.push_back(
        fmt::format("The outputs of call {} were not all finite, which may only be their padding.",
                    call_number(padded->event)));
    Incident doubt = incident_of(padded->event);
    doubt.tentative = true;
    if (doubt.snapshot != nullptr) found.push_back(std::move(doubt));
  }
  if (event == nullptr) return found;
  found.push_back(incident_of(*event));
  found.back().unseen_work =
      padded != first_events_.end() && padded->event.call.sequence < event->call.sequence;
  return found;
}

}  // namespace dnnrepro
