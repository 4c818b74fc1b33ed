#include "explain/evidence/call_history.hpp"

namespace dnnrepro {

KnownKind* CallHistory::known_at(uint64_t ordinal) {
  const watcher::Entry& entry = trace().entry(ordinal);
  const auto known = entry.ordinal == ordinal ? kinds.find(entry.policy) : kinds.end();
  return known == kinds.end() ? nullptr : &known->second;
}

std::optional<uint64_t> CallHistory::linked_call(const CallKind& kind, uint64_t ordinal,
                                                 std::span<const uint64_t> links, bool forward_only) {
  const auto is_shared = [&](uint64_t link) { return link != 0 && contains(links, link); };
  for (uint64_t earlier = ordinal - 1; earlier > 0 && earlier + watcher::kRingEntries > ordinal; --earlier) {
    if (std::ranges::none_of(trace().entry(earlier).links, is_shared)) continue;
    const KnownKind* known = known_at(earlier);
    if (known != nullptr && known->kind->workload == kind.workload &&
        !(forward_only && known->kind->backward))
      return earlier;
  }
  return {};
}

CallPlace CallHistory::place_of(const Seen& call, std::span<const uint64_t> links) {
  const CallKind& kind = *call.kind;
  CallPlace place{call.ordinal, kind.call.function, kind.op,  "",
                  process,      kind.gpu,           kind.pci, visible_devices};
  if (!kind.op.empty())
    place.pass = kind.backward                               ? "backward"
                 : kind.c && kind.c->is("pass", "inference") ? "inference"
                                                             : "forward";
  const std::optional<uint64_t> forward =
      kind.backward && !links.empty() ? linked_call(kind, call.ordinal, links, true) : std::nullopt;
  uint32_t source = forward ? trace().entry(*forward).source : call.source;
  // The watcher does not look at each call if Python is busy.
  if (const KnownKind* known = known_at(forward.value_or(call.ordinal)); source == 0 && known != nullptr)
    source = known->distinct->only_source.value_or(0);
  // PyTorch makes backward calls on a thread with no Python, and after a forward call of the same layer.
  const auto is_its_forward = [&](const auto& other) {
    return other.second.kind->workload == kind.workload && !other.second.kind->backward;
  };
  place.is_transposed = kind.op == "conv" && kind.read.call && kind.read.call->part == "dx" && source != 0 &&
                        std::ranges::none_of(kinds, is_its_forward);
  if (place.is_transposed) place.pass = "forward";
  const Strings lines = sources.contains(source) ? sources.at(source) : Strings();
  if (!lines.empty()) place.source = lines.front();
  if (lines.size() > 1) place.through = lines.back();
  return place;
}

CallPlace CallHistory::place_at(uint64_t ordinal, const KnownKind& known) {
  const watcher::Entry& entry = trace().entry(ordinal);
  return place_of({ordinal, entry.source, known.kind}, entry.links);
}

}  // namespace dnnrepro
