#include "explain/evidence/snapshot.hpp"

#include "explain/evidence/resize_plan.hpp"
#include "model/case/npy.hpp"

#include <cstring>

namespace dnnrepro {
namespace {

const watcher::Region* region_at(const watcher::Operands& operands, uint64_t address) {
  const auto found = std::ranges::find(
      operands.regions, watcher::pointer_number(address),
      [](const watcher::Region& region) { return watcher::pointer_number(region.address); });
  return found != operands.regions.end() ? &*found : nullptr;
}

// The bytes from an address to the end of its region. They start at null if it was not kept.
std::span<std::byte> piece_at(const watcher::Operands& operands, const std::shared_ptr<SharedMemory>& file,
                              uint64_t address) {
  const watcher::Region* region = region_at(operands, address);
  if (file == nullptr || region == nullptr) return {};
  const watcher::Kept::Piece piece = file->as<watcher::Kept>().pieces[region - operands.regions.data()];
  const auto size = static_cast<uint64_t>(file->bytes());
  const uint64_t offset = address - region->address;
  if (piece.start == 0 || piece.start > size || piece.bytes > size - piece.start || offset > piece.bytes)
    return {};
  return {file->data() + piece.start + offset, piece.bytes - offset};
}

bool starts_with_zeros(std::span<std::byte> bytes, int64_t count) {
  return std::ssize(bytes) >= count && std::ranges::count(bytes.first(count), std::byte{0}) == count;
}

// A slice's pages were kept in the order of its table.
void number_pages_in_order(const watcher::Operands& operands, const std::shared_ptr<SharedMemory>& file) {
  for (const watcher::Region& pages : operands.regions) {
    if (!pages.is_paged) continue;
    const watcher::Region& table = operands.regions.at(pages.indices);
    const std::span<std::byte> entries = piece_at(operands, file, table.address);
    for (uint64_t entry = 0; (entry + 1) * table.element_bytes <= entries.size() && table.element_bytes > 0;
         ++entry)
      std::memcpy(&entries[entry * table.element_bytes], &entry,
                  std::min<size_t>(table.element_bytes, sizeof entry));
  }
}

// The lengths of this call need not be those of the first of its kind, so it is read again.
std::shared_ptr<const CallKind> kind_of_kept(const std::shared_ptr<const CallKind>& first,
                                             const std::shared_ptr<SharedMemory>& file) {
  const bool is_slice = file->as<watcher::Kept>().is_slice;
  const watcher::Operands& operands = first->operands;
  if (!is_slice && std::ranges::none_of(operands.regions,
                                        [](const watcher::Region& region) { return region.exponent == 0; }))
    return first;
  Call call = first->call;
  if (is_slice && cut_to_slice(call, operands)) number_pages_in_order(operands, file);
  CallKind again = read_kind(std::move(call), first->pointers, operands,
                             [&](const Argument::Pointer& from, int64_t bytes) -> std::optional<std::string> {
                               const std::span<std::byte> piece = piece_at(operands, file, from.address);
                               if (std::ssize(piece) < bytes) return {};
                               return std::string(reinterpret_cast<const char*>(piece.data()), bytes);
                             });
  again.cudnn = first->cudnn;
  again.watchers_task = first->watchers_task;
  return std::make_shared<const CallKind>(std::move(again));
}

}  // namespace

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

std::shared_ptr<Snapshot> snapshot_of(const std::shared_ptr<const CallKind>& first, uint64_t ordinal,
                                      const KeptFiles& files) {
  const std::shared_ptr<SharedMemory>& inputs = files.before != nullptr ? files.before : files.after;
  const watcher::Kept& header = inputs->as<watcher::Kept>();
  const watcher::Operands& operands = first->operands;
  auto snapshot = std::make_shared<Snapshot>(Snapshot{kind_of_kept(first, inputs), ordinal});
  const CallKind& kind = *snapshot->kind;
  for (const auto& file : {files.before, files.after}) {
    if (file != nullptr) snapshot->storage.push_back(file);
  }
  if (header.is_slice) {
    snapshot->slice = fmt::format("sample {}", header.sample);
    if (operands.groups > 1)
      snapshot->slice +=
          fmt::format(" and group {} of the {} groups of heads", header.group, operands.groups);
  }
  for (const PlacedTensor& tensor : kind.tensors) {
    const TensorSpec& spec = tensor.spec;
    const bool needs_earlier_values = tensor.overwritten || !spec.overwrites.empty();
    if (files.before == nullptr && tensor.overwritten && !kind.is_updated(tensor))
      snapshot->lacks = fmt::format("the call wrote over {}", spec.name);
    if ((files.before == nullptr && needs_earlier_values) || (files.after == nullptr && tensor.written))
      continue;
    const watcher::Region* region = region_at(operands, tensor.pointer.address);
    // A sum over the samples or the heads has other terms than the slice's.
    if (header.is_slice && tensor.written && region != nullptr &&
        ((operands.samples > 1 && !region->has_samples) || (operands.groups > 1 && !region->has_groups)))
      continue;
    // The watcher takes a tensor for an output if it cannot tell, and then copies it only afterwards.
    std::span<std::byte> bytes =
        piece_at(operands, tensor.written ? files.after : inputs, tensor.pointer.address);
    if (bytes.data() == nullptr && !tensor.overwritten)
      bytes = piece_at(operands, files.after, tensor.pointer.address);
    if (std::ssize(bytes) >= spec.bytes()) {
      snapshot->tensors.emplace(spec.name, Tensor(spec.type, spec.layout, bytes.data()));
    } else if (bytes.data() != nullptr && region->offset_bytes != 0) {
      // A ragged tensor ends with its last token.
      std::ranges::copy(
          bytes, snapshot->tensors.emplace(spec.name, Tensor(spec.type, spec.layout)).first->second.memory());
    } else if (!is_index(spec.type) && (files.after != nullptr || region == nullptr || !region->is_output)) {
      snapshot->lacks = fmt::format("{} could not be read", spec.name);
    }
    if (tensor.written && kind.live()->accumulates &&
        !starts_with_zeros(piece_at(operands, files.before, tensor.pointer.address), spec.bytes()))
      snapshot->lacks = "it adds to what its outputs held";
  }
  return snapshot;
}

}  // namespace dnnrepro
