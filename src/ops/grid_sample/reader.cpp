#include "model/call/reader.hpp"

#include "ops/grid_sample/grid_sample.hpp"

namespace dnnrepro {
namespace {

CallReading read_grid_sample(const Call& call) {
  const Argument& arguments = call.arguments;
  const bool backward = call.function == "cudnnSpatialTfSamplerBackward";
  const TensorArgument x(arguments["xDesc"]);
  const TensorArgument y(arguments[backward ? "dyDesc" : "yDesc"]);
  if (x.shape.size() != 4 || y.shape.size() != 4) throw UncoveredCall{"tensors that are not 2-D images"};
  if (y.shape[0] != x.shape[0] || y.shape[1] != x.shape[1])
    throw UncoveredCall{"an output with other samples or channels"};
  if (y.dtype != x.dtype) throw UncoveredCall{"mixed types"};
  CallReading reading = reading_of(call, "grid_sample", backward ? "backward" : "forward");
  reading.params = {{"shape", x.shape}, {"output", Ints{y.shape[2], y.shape[3]}}, {"dtype", x.dtype}};
  read_layout(reading, {&x, &y});
  read_offset(reading, "x", arguments.find("x"));
  check_scaling(reading, arguments["alpha"], arguments["beta"]);
  if (backward) check_scaling(reading, arguments["alphaDgrid"], arguments["betaDgrid"]);
  place_tensors(reading, call,
                {{"x", "x"}, {"grid", "grid"}, {"y", "y"}, {"dy", "dy"}, {"dx", "dx"}, {"dgrid", "dgrid"}});
  return reading;
}

}  // namespace

CallReaders GridSampleOp::readers() const {
  return {{"cudnnSpatialTfSamplerForward", CallReader::Role::compute, read_grid_sample},
          {.function = "cudnnSpatialTfSamplerBackward",
           .role = CallReader::Role::compute,
           .read = read_grid_sample,
           .inner_call = "cudnnScaleTensor"}};
}

}  // namespace dnnrepro
