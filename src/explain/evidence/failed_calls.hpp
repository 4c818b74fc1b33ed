#pragma once

#include "explain/evidence/distinct_call.hpp"
#include "explain/evidence/shared_state.hpp"

namespace dnnrepro {

// A process's calls that returned a bad status, and whether the program went on after each.
class FailedCalls {
 public:
  struct Sorted {
    std::vector<Incident> fatal{};
    std::vector<Incident> survived{};
    std::map<std::string, int64_t> refusals{};  // that it survived, counted by function and status

    void add_survived(const Incident& incident, size_t most);
  };

  explicit FailedCalls(SharedState& shared) : shared_(shared) {}

  // `known` is null for a call that computes nothing.
  void add(uint32_t thread, Incident incident, const KnownKind* known);
  // A thread's next call shows that it survived its failure.
  void see_call(uint32_t thread, uint64_t ordinal, const CallKind& kind);
  Sorted sorted(const Ending& ending, bool ended_with_program, uint64_t last_call) const;
  // Imports those that no call followed. False if there were none.
  bool import_pending();

 private:
  struct Pending {
    Incident incident;
    int64_t place;  // see KnownKind
    bool computes;
  };

  void survive(uint32_t thread, const CallKind* next);

  SharedState& shared_;
  std::map<uint32_t, Pending> pending_;  // by thread
  Sorted earlier_;
};

}  // namespace dnnrepro
