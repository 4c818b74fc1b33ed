#include <cstdlib>

#include "model/case/load.hpp"
#include "model/case/print.hpp"
#include "ops/graph_reading.hpp"
#include "ops/op.hpp"

// Any bytes are refused with a reason, or give a reading whose case is refused or loads again as itself.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace dnnrepro;
  Case c;
  try {
    const CallReading reading = read_graph_call({}, [&] {
      return graph_from_cudnn_json({reinterpret_cast<const char*>(data), size});
    });
    c = {.schema = &op_named(reading.op), .params = reading.params};
    c.params.insert(reading.details.begin(), reading.details.end());
    op_of(c).join_calls(c, {.parts = {reading.part}});
    normalise(c);
  } catch (const UncoveredCall&) {
    return 0;
  } catch (const IncompleteCall&) {
    return 0;
  } catch (const InputError&) {
    return 0;
  }
  if (inline_form(parse_cases(inline_form(c), all_ops()).at(0)) != inline_form(c)) std::abort();
  return 0;
}
