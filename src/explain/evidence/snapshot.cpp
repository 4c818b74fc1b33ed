#include "explain/evidence/snapshot.hpp"

#include "model/case/npy.hpp"

namespace dnnrepro {

int64_t Snapshot::bytes() const {
  int64_t total = 0;
  for (const auto& memory : storage) total += memory->bytes();
  return total;
}

Case Snapshot::workload() const {
  Case c = *kind->c;
  const LiveTensors& live = *kind->live();
  c.params.insert(live.params.begin(), live.params.end());
  // An RNN's backward call takes a state that it was not given for zero.
  for (const TensorSpec& spec : live.carried.empty() ? std::vector<TensorSpec>() : tensors_of(c)) {
    if (spec.is_input() && !tensors.contains(spec.name)) c.data[spec.name] = {Data::Kind::constant, {0}};
  }
  return c;
}

void Snapshot::save_inputs(Case& c, const fs::path& folder, const std::string& prefix) const {
  for (const TensorSpec& spec : tensors_of(c)) {
    const auto tensor = tensors.find(spec.name);
    if (!spec.is_input() || is_index(spec.type) || tensor == tensors.end()) continue;
    const fs::path file = folder / (prefix + spec.name + ".npy");
    write_npy(file, tensor->second);
    c.data[spec.name] = {Data::Kind::file, {}, file};
  }
}

Snapshot kept_snapshot(const CallKind& kind, uint64_t ordinal, const std::shared_ptr<SharedMemory>& kept) {
  const auto find = [&](uint64_t address, int64_t bytes) -> std::byte* {
    std::byte* place = kept->data();
    for (const watcher::Region& region : kind.regions) {
      if (address >= region.address && address + bytes <= region.address + region.extent_bytes())
        return place + (address - region.address);
      place += region.kept_bytes();
    }
    return nullptr;
  };
  // The lengths of this call need not be those of the first, so it is read again.
  const ReadMemory memory = [&](const Argument::Pointer& from, int64_t bytes) -> std::optional<std::string> {
    if (const std::byte* place = find(from.address, bytes))
      return std::string(reinterpret_cast<const char*>(place), bytes);
    if (!kind.values.contains(from.address)) return {};
    return kind.values.at(from.address).second;
  };
  CallKind again = read_kind(kind.call, kind.pointers, memory);
  again.readbacks = kind.readbacks;
  Snapshot snapshot{std::make_shared<CallKind>(std::move(again)), ordinal, {}, {kept}};
  const std::vector<PlacedTensor>& tensors = snapshot.kind->tensors;
  for (const PlacedTensor& tensor : tensors) {
    const auto is_updated = [&](const PlacedTensor& other) {
      return other.spec.overwrites == tensor.spec.name;
    };
    if (tensor.overwritten && std::ranges::none_of(tensors, is_updated))
      snapshot.lacks = fmt::format("the call wrote over {}", tensor.spec.name);
    std::byte* place = tensor.overwritten || !tensor.spec.overwrites.empty()
                           ? nullptr
                           : find(tensor.pointer.address, tensor.spec.bytes());
    if (place != nullptr)
      snapshot.tensors.emplace(tensor.spec.name, Tensor(tensor.spec.type, tensor.spec.layout, place));
  }
  if (const LiveTensors* live = snapshot.kind->live(); live != nullptr && !live->carried.empty())
    snapshot.lacks = fmt::format("only the forward call was given {}", live->carried.front());
  return snapshot;
}

}  // namespace dnnrepro
