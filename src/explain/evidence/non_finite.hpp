#pragma once

#include "explain/evidence/distinct_call.hpp"
#include "explain/evidence/ending.hpp"
#include "explain/evidence/incident.hpp"

namespace dnnrepro {

// Follows one process's calls in order, to find where its non-finite values began, and whether they matter.
// A loss scaler makes gradients overflow on purpose, and throws those steps away.
class NonFiniteTracker {
 public:
  struct Event {
    KnownKind known;
    CallPlace call;
    std::optional<CallPlace> previous;
    std::string bad_input;  // "x holds a NaN or an infinity"; empty if every input was finite
    bool follows_clean_call = false;
  };

  void see_clean(const KnownKind& known);
  // `describe` is only called for an event that is worth keeping.
  void see(const KnownKind& known, bool inputs_were_finite, const std::function<Event()>& describe);

  // The one to explain, if any, and those in padded calls that only a replay can tell from padding. Sentences
  // on what was harmless go to `notes`.
  std::vector<Incident> origins(const Ending& ending, Strings& notes) const;

 private:
  struct Kept {
    Event event;
    std::optional<Event> from_backward;  // for a forward call, how the backward pass before it went wrong
  };

  void enter_pass(const CallKind& kind);
  const Event* first_event(bool backward, const Event* undefined) const;
  const Event* origin(const Ending& ending, const Event* undefined, Strings& notes) const;

  std::vector<Kept> first_events_;  // of each distinct call
  bool last_was_clean_ = true;
  bool may_scale_loss_ = false;
  bool in_backward_pass_ = false;
  std::optional<Event> latest_backward_;  // the first of the latest backward pass, if that had any
  int64_t bad_passes_in_a_row_ = 0;
  int64_t bad_passes_ = 0;
};

}  // namespace dnnrepro
