#include <cstdlib>

#include "explain/evidence/call_kind.hpp"
#include "explain/evidence/decode.hpp"
#include "explain/evidence/ending.hpp"
#include "explain/evidence/resize_plan.hpp"

// Any bytes decode to a call that reads with no error, whatever the program's memory holds. They also serve
// as a program's error output.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Ending::of(true, false, text.substr(0, 500));
  const watcher::Pointers pointers{std::vector<uint64_t>(64)};
  watcher::Operands operands{.samples = 2, .groups = 2};
  for (size_t i = 0; i < 4; ++i)
    operands.regions.push_back(
        {.address = watcher::symbolic_address(i, 0), .is_output = i == 0, .has_samples = true});
  const ReadMemory memory = [](const Argument::Pointer&, int64_t bytes) {
    std::string ones(std::min<int64_t>(bytes, 1 << 16), '\0');
    for (size_t i = 0; i < ones.size(); i += 4) ones[i] = 1;
    return std::ssize(ones) == bytes ? std::optional(ones) : std::nullopt;
  };
  CallKind kind = read_kind(call_in(decode_fields(text)), pointers, operands, memory);
  if (kind.breach.empty() && kind.region_names.size() != operands.regions.size()) std::abort();
  if (kind.c && cut_to_slice(kind.call, operands)) read_kind(kind.call, pointers, operands, memory);
  return 0;
}
