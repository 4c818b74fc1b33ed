#include "explain/evidence/call_history.hpp"

namespace dnnrepro {

KnownKind* CallHistory::known_at(uint64_t ordinal) {
  const watcher::Entry& entry = trace().entry(ordinal);
  const auto known = entry.ordinal == ordinal ? kinds.find(entry.kind) : kinds.end();
  return known == kinds.end() ? nullptr : &known->second;
}

std::optional<uint64_t> CallHistory::linked_call(const CallKind& kind, uint64_t ordinal,
                                                 std::span<const uint64_t> links, bool forward_only) {
  std::vector<uint64_t> own;
  for (size_t i = 0; i < links.size(); ++i) {
    if (kind.is_link(i)) own.push_back(links[i]);
  }
  const auto is_shared = [&](uint64_t link) { return link != 0 && contains(own, link); };
  for (uint64_t earlier = ordinal - 1;
       !own.empty() && earlier > 0 && earlier + watcher::kRingEntries > ordinal; --earlier) {
    if (std::ranges::none_of(trace().entry(earlier).links, is_shared)) continue;
    const KnownKind* known = known_at(earlier);
    if (known != nullptr && known->kind->workload == kind.workload &&
        !(forward_only && known->kind->backward))
      return earlier;
  }
  return {};
}

int64_t& CallHistory::steps_of(uint32_t source, const KnownKind& known) {
  // A module's call stays the same call when its sizes change.
  const bool has_module = sources.contains(source) && !sources.at(source).module.empty();
  return has_module ? module_steps[std::hash<std::string>()(known.kind->op) + source]
                    : known.distinct->steps[source];
}

CallHistory::Seen CallHistory::count_call(uint64_t ordinal, const KnownKind& known) {
  const uint32_t source = trace().entry(ordinal).source;
  // An autotuner's trials are no steps.
  const bool is_trial = known.distinct->began_as_trial && known.distinct->runs == 1;
  const int64_t step = steps_of(source, known) += is_trial && steps_of(source, known) > 0 ? 0 : 1;
  steps.resize(std::max<size_t>(steps.size(), ordinal % watcher::kRingEntries + 1));
  steps[ordinal % watcher::kRingEntries] = step;
  return {ordinal, source, known.kind, step, ++sequence};
}

std::pair<uint32_t, int64_t> CallHistory::source_of(const Seen& call, std::span<const uint64_t> links) {
  const std::optional<uint64_t> forward =
      call.kind->backward ? linked_call(*call.kind, call.ordinal, links, true) : std::nullopt;
  uint32_t source = forward ? trace().entry(*forward).source : call.source;
  // The watcher does not look at each call if Python is busy.
  if (const KnownKind* known = known_at(forward.value_or(call.ordinal)); source == 0 && known != nullptr)
    source = known->distinct->only_source.value_or(0);
  const size_t slot = forward.value_or(0) % watcher::kRingEntries;
  return {source, forward && slot < steps.size() ? steps[slot] : call.step};
}

CallPlace CallHistory::place_of(const Seen& call) {
  const CallKind& kind = *call.kind;
  CallPlace place{call.ordinal, kind.call.function, kind.op,  "",
                  process,      kind.gpu,           kind.pci, visible_devices};
  place.rank = rank;
  place.in_graph = kind.recorded;
  place.sequence = call.sequence != 0 ? call.sequence : sequence + 1;
  if (!kind.op.empty())
    place.pass = kind.backward                               ? "backward"
                 : kind.c && kind.c->is("pass", "inference") ? "inference"
                                                             : "forward";
  // A replay's line was found when it was recorded.
  const watcher::Entry& entry = trace().entry(call.ordinal);
  const bool is_in_ring = entry.ordinal == call.ordinal && !kind.recorded && !kind.operands.regions.empty();
  const auto [source, step] = is_in_ring ? source_of(call, entry.links) : std::pair(call.source, call.step);
  place.step = step;
  // PyTorch makes backward calls on a thread with no Python, and after a forward call of the same layer.
  const auto is_its_forward = [&](const auto& other) {
    return other.second.kind->workload == kind.workload && !other.second.kind->backward;
  };
  place.is_transposed = kind.op == "conv" && kind.read.call && kind.read.call->part == "dx" && source != 0 &&
                        std::ranges::none_of(kinds, is_its_forward);
  if (place.is_transposed) place.pass = "forward";
  if (const auto found = sources.find(source); found != sources.end()) {
    place.source = found->second.line;
    place.through = found->second.through;
    place.module = found->second.module;
  }
  return place;
}

CallPlace CallHistory::place_at(uint64_t ordinal, const KnownKind& known) {
  const size_t slot = ordinal % watcher::kRingEntries;
  return place_of(
      {ordinal, trace().entry(ordinal).source, known.kind, slot < steps.size() ? steps[slot] : 0});
}

}  // namespace dnnrepro
