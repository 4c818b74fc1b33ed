#include "explain/evidence/call_kind.hpp"

#include "explain/evidence/resize_plan.hpp"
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
  kind.warms_up = is_set("warmsUp");
  kind.followed = is_set("scanned");
  if (const Argument* context = arguments.find("context"); context != nullptr && context->holds<int64_t>())
    kind.context = context->integer();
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
  call.memory = [&](const Argument::Pointer& from, int64_t bytes) -> std::optional<std::string> {
    if (std::optional<std::string> newer = memory ? memory(from, bytes) : std::nullopt) return newer;
    const Argument* value = kind.call.arguments.find(fmt::format("value {}", from.address));
    if (bytes == 0) return "";
    if (value == nullptr || std::ssize(value->text()) < bytes) return {};
    return value->text().substr(0, bytes);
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

// "x", or in a graph "tensor 5".
std::string argument_at(const Argument& arguments, uint64_t address) {
  for (const Argument& field : arguments.fields) {
    if (field.address() == address) return printable(replace_all(field.name, "Uid=", "tensor "));
    if (field.name == "variantPack") return argument_at(field, address);
  }
  return "a tensor";
}

watcher::Word bit_of_next_region(const CallKind& kind) {
  return kind.operands.can_be_scanned() ? watcher::Word{1} << kind.region_names.size() : 0;
}

void name_unread_regions(CallKind& kind) {
  LiveTensors& live = kind.unread.emplace(LiveTensors{.inexact = kind.read.uncovered});
  for (const watcher::Region& region : kind.operands.regions) {
    const watcher::Word bit = bit_of_next_region(kind);
    kind.region_names.push_back(argument_at(kind.call.arguments, region.address));
    (region.is_output ? kind.output_regions : kind.input_regions) |= region.is_updated ? 0 : bit;
    // Any of them may be a mask, and any integers may be lengths.
    kind.mask_regions |= bit;
    live.padded = live.padded || (region.exponent == 0 && region.element_bytes >= sizeof(int32_t));
  }
  kind.backward = has_text(kind.call.function, "Backward");
}

void name_regions(CallKind& kind) {
  for (const watcher::Region& region : kind.operands.regions) {
    const watcher::Word bit = bit_of_next_region(kind);
    std::string& name = kind.region_names.emplace_back();
    for (const PlacedTensor& tensor : kind.tensors) {
      // After the call, nothing shows what an overwritten tensor held before.
      if (watcher::pointer_number(tensor.pointer.address) != watcher::pointer_number(region.address) ||
          tensor.overwritten || !tensor.spec.overwrites.empty())
        continue;
      // An RNN's many weights come through one pointer.
      name = name.empty() ? tensor.spec.name : tensor.written ? "dweight" : "weight";
      (tensor.written ? kind.output_regions : kind.input_regions) |= bit;
      if (contains(kind.live()->masks, tensor.spec.name)) kind.mask_regions |= bit;
    }
  }
}

// An engine that does not say how it computes gets the limits of the least accurate.
Readbacks engine_readbacks(const CallKind& kind) {
  Readbacks readbacks = op_of(*kind.c).most_lenient_readbacks(*kind.c);
  const std::optional<Ints> notes = kind.numerical_notes();
  if (!notes || !kind.read.call->engine) return readbacks;
  for (auto& [name, lenient] : readbacks) lenient = *notes;
  return readbacks;
}

size_t layer_hash(const CallKind& kind) {
  return std::hash<std::string>()(fmt::format("{} {} {}", kind.op, kind.read.call ? kind.read.call->part : "",
                                              kind.c ? op_of(*kind.c).layer(*kind.c) : ""));
}

void identify(CallKind& kind) {
  const std::hash<std::string> hash;
  const std::optional<CallReading>& reading = kind.read.call;
  std::string text = reading ? folding_key(*reading) : kind.call.function + kind.read.uncovered;
  kind.workload = hash(text);
  text += fmt::format(";{};{};{};{}", kind.call.function, reading ? reading->part : "", kind.pci,
                      kind.recorded || kind.warms_up);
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

bool CallKind::is_updated(const PlacedTensor& input) const {
  return std::ranges::any_of(
      tensors, [&](const PlacedTensor& other) { return other.spec.overwrites == input.spec.name; });
}

// Both passes are given the forward call's inputs, which stay where they are in between.
bool CallKind::is_link(size_t place) const {
  const uint64_t address = operands.links.at(place);
  if (live() != nullptr && !live()->links.empty()) return contains(live()->links, address);
  return std::ranges::any_of(tensors, [&](const PlacedTensor& tensor) {
    return tensor.pointer.address == address && !tensor.written && !tensor.spec.name.starts_with('d');
  });
}

std::optional<int64_t> CallKind::sample_at(size_t region, int64_t byte) const {
  const auto tensor = std::ranges::find(tensors, region_names.at(region),
                                        [](const PlacedTensor& each) { return each.spec.name; });
  // Only the first call's offsets and lengths are known.
  if (tensor == tensors.end() || tensor->spec.layout.is_ragged() || operands.regions[region].is_paged)
    return {};
  const Layout& layout = tensor->spec.layout;
  const bool has_samples = layout.shape().size() > 2 && !has_text(tensor->spec.name, "weight");
  // Sequences have their time first, and states their layers.
  const size_t axis = op == "rnn" || op == "ctc" ? 1 : 0;
  if (!has_samples || layout.shape()[axis] == 1) return {};
  return coordinates_of(layout.index_near(byte / size_of(tensor->spec.type)), layout.shape())[axis];
}

int64_t CallKind::workspace_bytes() const {
  const Argument* bytes = call.arguments.find("bytes");
  return bytes != nullptr && bytes->holds<int64_t>() ? bytes->integer() : 0;
}

std::optional<Ints> CallKind::numerical_notes() const {
  const Argument* notes = call.arguments.find("numericalNotes");
  if (notes == nullptr || contains(notes->leading_integers(), watcher::kUnknownNote)) return {};
  return notes->leading_integers();
}

CallKind read_kind(Call call, const watcher::Pointers& pointers, const watcher::Operands& operands,
                   const ReadMemory& memory) {
  apply_overrides(call);
  CallKind kind{.call = std::move(call), .pointers = pointers, .operands = operands};
  read_circumstances(kind);
  read_case(kind, memory);
  identify(kind);
  if (kind.live() != nullptr) {
    place_tensors(kind);
    kind.readbacks = engine_readbacks(kind);
    name_regions(kind);
  } else if (kind.breach.empty()) {
    name_unread_regions(kind);
  }
  kind.layer = layer_hash(kind);
  return kind;
}

}  // namespace dnnrepro
