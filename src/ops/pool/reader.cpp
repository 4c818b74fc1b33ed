#include "model/call/reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ops/pool/pool.hpp"

namespace dnnrepro {
namespace {

Ints read_pool_axes(const Argument& list, size_t axes, int64_t least) {
  const Ints& values = list.integers();
  if (values.size() != axes) throw UncoveredCall{"a window whose rank does not fit the tensors"};
  if (std::ranges::min(values) < least || std::ranges::max(values) > INT32_MAX)
    throw UncoveredCall{"a window, stride or padding out of range"};
  return values;
}

CallReading read_pool(const Call& call) {
  const Argument& arguments = call.arguments;
  const Argument& descriptor = arguments["poolingDesc"];
  const bool backward = call.function == "cudnnPoolingBackward";
  // The backward call of an average may lack x and y, but it always has their gradients.
  const TensorArgument x(arguments[backward ? "destDiffDesc" : "srcDesc"]);
  const TensorArgument y(arguments[backward ? "srcDiffDesc" : "destDesc"]);
  if (x.shape.size() < 4 || y.shape.size() != x.shape.size())
    throw UncoveredCall{"tensors whose ranks do not fit"};
  if (y.dtype != x.dtype) throw UncoveredCall{"mixed types"};
  const size_t axes = x.shape.size() - 2;
  const Ints window = read_pool_axes(descriptor["windowDimA"], axes, 1);
  const Ints stride = read_pool_axes(descriptor["strideA"], axes, 1);
  const Ints padding = read_pool_axes(descriptor["paddingA"], axes, 0);

  CallReading reading = reading_of(call, "pool", backward ? "backward" : "forward");
  reading.params = {{"shape", x.shape},
                    {"dtype", x.dtype},
                    {"window", window},
                    {"stride", stride},
                    {"padding", padding},
                    {"mode", translate(descriptor["mode"], kPoolingModes)},
                    {"nan", translate(descriptor["maxpoolingNanOpt"], kNanOptions)}};
  read_layout(reading, {&x, &y});
  if (!backward) read_offset(reading, "x", arguments.find("srcData"));
  check_scaling(reading, arguments["alpha"], arguments["beta"]);
  if (y.shape != pooled_shape(x.shape, window, stride, padding)) {
    reading.assume_otherwise(
        fmt::format("the output shape that cuDNN advises; the program's was [{}]", join(y.shape)));
  }
  if (backward) {
    place_tensors(reading, call, {{"x", "destData"}, {"dy", "srcDiffData"}, {"dx", "destDiffData"}});
  } else {
    place_tensors(reading, call, {{"x", "srcData"}, {"y", "destData"}});
  }
  if (reading.live && has_text(descriptor["mode"].enumerator(), "MAX")) reading.live->masks = {"x", "y"};
  return reading;
}

}  // namespace

CallReaders PoolOp::readers() const {
  return {{"cudnnPoolingForward", CallReader::Role::compute, read_pool},
          {"cudnnPoolingBackward", CallReader::Role::compute, read_pool}};
}

}  // namespace dnnrepro
