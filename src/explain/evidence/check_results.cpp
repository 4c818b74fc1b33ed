#include "explain/evidence/check_results.hpp"

namespace dnnrepro {
namespace {

constexpr size_t kMaxWrong = 8;
constexpr size_t kMaxImprecise = 8;

// Null if it could not be replayed, or there is no room to keep it.
std::shared_ptr<const Snapshot> as_evidence(SharedState& shared,
                                            const std::shared_ptr<const Snapshot>& snapshot) {
  if (snapshot == nullptr || !snapshot->lacks.empty() || !snapshot->kind->c) return nullptr;
  const Reservation reservation = shared.reserve_evidence(snapshot->bytes());
  if (reservation == nullptr) return nullptr;
  return {snapshot.get(), [snapshot, reservation](const Snapshot*) {}};
}

}  // namespace

void CheckResults::record(const KnownKind& known, const CallPlace& place,
                          const std::shared_ptr<const Snapshot>& snapshot, const Inspection& inspection) {
  using Outcome = Inspection::Outcome;
  using Stage = DistinctCall::Stage;
  DistinctCall& distinct = *known.distinct;
  const Outcome outcome = inspection.outcome;
  if (outcome != Outcome::wrong) nearest_ = std::max(nearest_, inspection.nearest);
  if (contains(std::array{Outcome::right, Outcome::wrong, Outcome::imprecise, Outcome::overflow,
                          Outcome::undefined},
               outcome)) {
    distinct.stage = Stage::checked;
    ++distinct.times_checked;
    distinct.times_wrong += outcome == Outcome::wrong ? 1 : 0;
  } else if (distinct.stage == Stage::waiting) {
    const bool bad_data = outcome == Outcome::nonfinite_input || inspection.non_finite_input;
    // A later copy may have what this one lacks.
    const bool may_do_better = snapshot != nullptr && !snapshot->lacks.empty() && !snapshot->kind->recorded;
    distinct.stage = bad_data || may_do_better ? Stage::wanted : Stage::given_up;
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
  distinct.non_finite.insert({place.sequence, {inspection, evidence}});
}

std::vector<Incident> CheckResults::in_use(const std::vector<Failed>& checks) {
  std::vector<Incident> incidents;
  for (const Failed& check : checks) {
    if (!check.known.distinct->in_use) continue;
    Incident& incident = incidents.emplace_back(check.incident);
    incident.times_checked = check.known.distinct->times_checked;
    incident.times_wrong = check.known.distinct->times_wrong;
  }
  return incidents;
}

}  // namespace dnnrepro
