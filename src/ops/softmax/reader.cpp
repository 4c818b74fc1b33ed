#include "model/call/reader.hpp"

#include "ops/softmax/softmax.hpp"

namespace dnnrepro {
namespace {

CallReading read_softmax(const Call& call) {
  const Argument& arguments = call.arguments;
  const bool backward = call.function == "cudnnSoftmaxBackward";
  const TensorArgument x(arguments[backward ? "destDiffDesc" : "srcDesc"]);
  const TensorArgument y(arguments[backward ? "srcDesc" : "destDesc"]);
  if (x.shape.size() < 2) throw UncoveredCall{"a tensor of one dimension"};
  if (y.shape != x.shape) throw UncoveredCall{"tensors of different shapes"};
  if (y.dtype != x.dtype) throw UncoveredCall{"mixed types"};
  CallReading reading = reading_of(call, "softmax", backward ? "backward" : "forward");
  reading.params = {{"shape", x.shape},
                    {"dtype", x.dtype},
                    {"algo", translate(arguments["algorithm"], kSoftmaxAlgorithms)},
                    {"mode", translate(arguments["mode"], kSoftmaxModes)}};
  read_layout(reading, {&x, &y});
  if (!backward) read_offset(reading, "x", arguments.find("srcData"));
  check_scaling(reading, arguments["alpha"], arguments["beta"]);
  if (!reading.live) return reading;
  reading.live->masks = {"x", "y"};
  reading.live->links = {arguments[backward ? "srcData" : "destData"].address().value_or(0)};
  if (backward) {
    place_tensors(reading, call, {{"y", "srcData"}, {"dy", "srcDiffData"}, {"dx", "destDiffData"}});
    reading.live->carried = {"x"};
  } else {
    place_tensors(reading, call, {{"x", "srcData"}, {"y", "destData"}});
  }
  return reading;
}

}  // namespace

CallReaders SoftmaxOp::readers() const {
  return {{"cudnnSoftmaxForward", CallReader::Role::compute, read_softmax},
          {"cudnnSoftmaxBackward", CallReader::Role::compute, read_softmax}};
}

}  // namespace dnnrepro
