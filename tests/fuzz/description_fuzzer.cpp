#include <cstdlib>

#include "explain/evidence/call_kind.hpp"
#include "explain/evidence/decode.hpp"
#include "explain/evidence/ending.hpp"

// Any bytes decode to a call that reads with no error, whatever the program's memory holds. They also serve
// as a program's error output.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Ending::of(true, false, text.substr(0, 500));
  Call call = call_in(decode_fields(text));
  keep_only_the_graph(call);
  const watcher::Pointers pointers{std::vector<uint64_t>(64)};
  const ReadMemory memory = [](const Argument::Pointer&, int64_t bytes) {
    std::string ones(std::min<int64_t>(bytes, 1 << 16), '\0');
    for (size_t i = 0; i < ones.size(); i += 4) ones[i] = 1;
    return std::ssize(ones) == bytes ? std::optional(ones) : std::nullopt;
  };
  const CallKind kind = read_kind(std::move(call), pointers, memory);
  if (kind.regions.size() > watcher::kMaxRegions || kind.regions.size() != kind.region_names.size())
    std::abort();
  return 0;
}
