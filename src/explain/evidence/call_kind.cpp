#include "explain/evidence/call_kind.hpp"

#include "explain/evidence/regions.hpp"
#include "import/case_folder.hpp"
#include "ops/op.hpp"
#include "reference/graph/logged.hpp"

#include <ranges>

namespace dnnrepro {
namespace {

void read_circumstances(CallKind& kind) {
  const Argument& arguments = kind.call.arguments;
  const auto is_set = [&](const char* name) {
    const Argument* flag = arguments.find(name);
    return flag != nullptr && flag->holds<int64_t>() && flag->flag();
  };
  kind.recorded = is_set("recorded");
  kind.followed = is_set("scanned");
  const Argument* gpu = arguments.find("gpu");
  const Strings words = gpu != nullptr && gpu->holds<std::string>() ? split(gpu->text(), ' ') : Strings();
  if (words.size() != 2) return;
  kind.gpu = static_cast<int>(std::strtol(words[0].c_str(), nullptr, 10));
  kind.pci = words[1];
}

void read_case(CallKind& kind, const ReadMemory& memory) {
  const CallReader* reader = reader_for(kind.call.function);
  if (reader == nullptr || reader->read == nullptr) return;
  Call call = kind.call;
  call.memory = [&](const Argument::Pointer& from, int64_t bytes) {
    std::optional<std::string> value = memory(from, bytes);
    if (value) kind.values[from.address] = {from, *value};
    return value;
  };
  try {
    CallReading reading = reader->read(call);
    for (std::string& note : reading.notes)
      note = replace_all(note, "the log does not hold", "the watcher could not read");
    kind.c = case_of_call(reading);
    kind.op = reading.op;
    kind.read.call = std::move(reading);
  } catch (const BrokenContract& broken) {
    kind.breach = broken.how;
    kind.op = broken.op;
    kind.read.uncovered = "its data breaks cuDNN's contract";
  } catch (const UncoveredCall& uncovered) {
    kind.read.uncovered = uncovered.reason;
  } catch (const InputError&) {
    kind.read.uncovered = "sizes out of range";
  } catch (const IncompleteCall&) {
    kind.read.uncovered = "cuDNN would not describe its arguments";
  }
}

void check_pointer(CallKind& kind, const PlacedTensor& tensor) {
  const uint64_t address = kind.pointers.real(tensor.pointer.address);
  const auto size = static_cast<uint64_t>(size_of(tensor.spec.type));
  if (tensor.pointer.memory == Argument::Pointer::Memory::pageable) {
    kind.misplaced = fmt::format("{} is at {:#x}, in host memory, and cuDNN needs it in device memory",
                                 tensor.spec.name, address);
  } else if (address % size != 0) {
    kind.misplaced = fmt::format("{} is at {:#x}, which is not aligned to its elements of {} bytes",
                                 tensor.spec.name, address, size);
  }
}

void place_tensors(CallKind& kind) {
  const LiveTensors& live = *kind.live();
  kind.backward = live.backward || live.places.contains("dy") || has_text(kind.call.function, "Backward");
  kind.misplaced = live.misplaced;
  for (const TensorSpec& spec : tensors_of(*kind.c)) {
    const auto place = live.places.find(spec.name);
    if (place == live.places.end() || spec.bytes() == 0 ||
        watcher::pointer_number(place->second.address) >= kind.pointers.addresses.size())
      continue;
    const bool from_forward =
        kind.backward && kind.read.call->part == "backward" && !spec.name.starts_with('d');
    kind.tensors.push_back({spec, place->second, !spec.is_input() && !from_forward});
    check_pointer(kind, kind.tensors.back());
    // A tensor that lies inside another's memory, as an RNN's weights do, is placed by cuDNN.
    const uint64_t address = place->second.address;
    const bool whole =
        kind.pointers.real(address) == kind.pointers.addresses.at(watcher::pointer_number(address));
    const int64_t offset = static_cast<int64_t>(address % 16) / size_of(spec.type);
    if (whole && offset != 0 && spec.overwrites.empty()) kind.c->offsets[spec.name] = offset;
  }
  for (PlacedTensor& input : kind.tensors) {
    input.overwritten = !input.written && std::ranges::any_of(kind.tensors, [&](const PlacedTensor& output) {
      return output.written &&
             kind.pointers.real(output.pointer.address) == kind.pointers.real(input.pointer.address);
    });
  }
}

void place_tensors_of_unread_graph(CallKind& kind) {
  const Argument* json = kind.call.arguments.find("planJson");
  const Argument* pack = kind.call.arguments.find("variantPack");
  if (json == nullptr || pack == nullptr || !json->holds<std::string>() ||
      kind.call.arguments.find("overridesShapes") != nullptr)
    return;
  LiveTensors live{.inexact = kind.read.uncovered};
  std::vector<PlacedTensor> placed;
  for (const GraphTensor& tensor : loose_tensors_in(json->text())) {
    const Argument* pointer = pack->find("Uid=" + tensor.name);
    // How far a ragged tensor reaches is not known.
    if (pointer == nullptr || !pointer->holds<Argument::Pointer>() || !tensor.offsets.empty()) return;
    const auto& place = std::get<Argument::Pointer>(pointer->value);
    if (place.memory != Argument::Pointer::Memory::gpu) return;
    const std::string name = "tensor " + printable(tensor.name);
    // Any of them may be a mask, and any integers may be lengths.
    live.masks.push_back(name);
    live.padded = live.padded || is_index(tensor.type);
    if (is_real(tensor.type) &&
        !contains(placed | std::views::transform([](const PlacedTensor& p) { return p.spec.name; }), name))
      placed.push_back({output_spec(name, tensor.type, Layout(tensor.shape, tensor.strides)), place,
                        tensor.role == GraphTensor::Role::output});
  }
  if (!contains(placed | std::views::transform(&PlacedTensor::written), true)) return;
  kind.tensors = std::move(placed);
  kind.unread_graph = std::move(live);
}

// An engine that does not say how it computes gets the limits of the least accurate.
Readbacks engine_readbacks(const CallKind& kind) {
  Readbacks readbacks = op_of(*kind.c).most_lenient_readbacks(*kind.c);
  const Argument* notes = kind.call.arguments.find("numericalNotes");
  if (notes == nullptr || !kind.read.call->engine) return readbacks;
  for (const auto& [name, lenient] : Readbacks(readbacks)) {
    readbacks[name] = notes->leading_integers();
  }
  return readbacks;
}

void identify(CallKind& kind) {
  const std::hash<std::string> hash;
  const std::optional<CallReading>& reading = kind.read.call;
  std::string text = reading ? folding_key(*reading) : kind.call.function + kind.read.uncovered;
  kind.workload = hash(text);
  text +=
      fmt::format(";{};{};{};{}", kind.call.function, reading ? reading->part : "", kind.pci, kind.recorded);
  kind.task = hash(text);
  if (reading) {
    text += fmt::format(";{}", reading->engine.value_or(-1));
    for (const auto& [name, value] : reading->engine_params) text += value_text(value);
    // The older convolution calls name an algorithm in place of an engine.
    if (const Argument* algo = kind.call.arguments.find("algo");
        algo != nullptr && algo->holds<Argument::Enumerator>())
      text += algo->enumerator();
  }
  kind.identity = hash(text);
}

}  // namespace

int64_t CallKind::tensor_bytes() const {
  int64_t bytes = 0;
  for (const PlacedTensor& tensor : tensors) bytes += tensor.spec.bytes();
  return bytes;
}

CallKind read_kind(Call call, const watcher::Pointers& pointers, const ReadMemory& memory) {
  CallKind kind{.call = std::move(call), .pointers = pointers};
  read_circumstances(kind);
  read_case(kind, memory);
  identify(kind);
  if (kind.live() != nullptr) {
    place_tensors(kind);
    kind.readbacks = engine_readbacks(kind);
  } else if (kind.breach.empty()) {
    place_tensors_of_unread_graph(kind);
  }
  if (kind.live() != nullptr) choose_regions(kind);
  return kind;
}

}  // namespace dnnrepro
