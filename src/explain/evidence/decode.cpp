#include "explain/evidence/decode.hpp"

#include <cmath>
#include <cstring>

#include "explain/preload/fields.hpp"
#include "import/parse_call.hpp"

namespace dnnrepro {
namespace {

using watcher::FieldKind;

constexpr double kMaxWholeNumber = 1e5;  // from here on, "1e+05" is the shorter form

// The caller checks that there are enough bytes.
template <class T>
T take(std::string_view& bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

Argument::Content decode_value(FieldKind kind, std::string_view bytes) {
  using Memory = Argument::Pointer::Memory;
  if (kind == FieldKind::null) return Argument::Null{};
  if (kind == FieldKind::descriptor) return Argument::Descriptor{};
  if (kind == FieldKind::text) return std::string(bytes);
  if (kind == FieldKind::enumerator) return Argument::Enumerator{std::string(bytes)};
  if (kind == FieldKind::list) {
    Argument::List list{};
    while (bytes.size() >= sizeof(int)) list.values.push_back(take<int>(bytes));
    return list;
  }
  if (bytes.size() != sizeof(uint64_t) || kind > FieldKind::pageable_pointer) return Argument::Unknown{};
  if (kind == FieldKind::integer) return take<int64_t>(bytes);
  if (kind == FieldKind::real) {
    // So that a case says "alpha: 2", as a person would write it.
    const auto number = take<double>(bytes);
    if (std::abs(number) < kMaxWholeNumber && std::trunc(number) == number)
      return static_cast<int64_t>(number);
    return number;
  }
  return Argument::Pointer{take<uint64_t>(bytes), kind == FieldKind::gpu_pointer        ? Memory::gpu
                                                  : kind == FieldKind::pinned_pointer   ? Memory::pinned
                                                  : kind == FieldKind::pageable_pointer ? Memory::pageable
                                                                                        : Memory::unknown};
}

// A depth is one byte, which bounds the recursion.
void take_children(std::string_view& body, Argument& parent, int depth) {
  while (body.size() >= sizeof(watcher::FieldHeader)) {
    std::string_view rest = body;
    const auto header = take<watcher::FieldHeader>(rest);
    const size_t bytes = size_t{header.name_bytes} + header.value_bytes;
    if (header.depth != depth || bytes > rest.size()) return;
    body = rest.substr(bytes);
    Argument& field = parent.fields.emplace_back();
    field.name = rest.substr(0, header.name_bytes);
    field.value = decode_value(header.kind, rest.substr(header.name_bytes, header.value_bytes));
    if (header.kind == FieldKind::text) field.type = "string";
    take_children(body, field, depth + 1);
    if (depth > 0) recognise_tensor(field);
  }
}

}  // namespace

Argument decode_fields(std::string_view body) {
  Argument root;
  take_children(body, root, 0);
  return root;
}

Call call_in(Argument body) {
  std::optional<Call> first;
  for (Argument& field : body.fields) {
    if (!field.holds<Argument::Descriptor>()) continue;
    Call call{.function = printable(field.name), .arguments = {.fields = std::move(field.fields)}};
    if (first) {
      first->earlier.push_back(std::make_shared<const Call>(std::move(call)));
    } else {
      first = std::move(call);
    }
  }
  return std::move(first).value_or(Call{});
}

}  // namespace dnnrepro
