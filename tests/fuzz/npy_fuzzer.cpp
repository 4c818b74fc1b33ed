// Any bytes are refused with an InputError, or give an array that is written and read again unchanged.
#include <cstdlib>

#include "base/error.hpp"
#include "model/case/layout.hpp"
#include "model/case/npy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  NpyArray array;
  try {
    array = parse_npy({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  const std::string bytes = npy_bytes(array, false);
  if (std::ssize(array.values) != element_count(array.shape) || npy_bytes(parse_npy(bytes), false) != bytes)
    std::abort();
  return 0;
}
