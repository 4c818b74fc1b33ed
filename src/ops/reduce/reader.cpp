#include "model/call/reader.hpp"
#include "ops/reduce/reduce.hpp"

namespace dnnrepro {
namespace {

Ints reduced_axes(const Ints& input, const Ints& output) {
  if (input.size() != output.size()) throw UncoveredCall{"tensors of different ranks"};
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (output[axis] == input[axis]) continue;
    if (output[axis] != 1) throw UncoveredCall{"an output that is no reduction of the input"};
    axes.push_back(axis);
  }
  return axes;
}

CallReading read_reduce(const Call& call) {
  const Argument& arguments = call.arguments;
  const Argument& descriptor = arguments.at({"reduceDesc", "reduceTensorDesc"});
  const TensorArgument x(arguments["aDesc"]);
  const TensorArgument y(arguments.at({"destDesc", "cDesc"}));
  if (x.dtype != y.dtype) throw UncoveredCall{"mixed types"};
  const std::string function = translate(descriptor["op"], kReductions);
  const bool has_indices = function == "min" || function.ends_with("max");
  CallReading reading = reading_of(call, "reduce");
  reading.params = {{"shape", x.shape},
                    {"axes", reduced_axes(x.shape, y.shape)},
                    {"dtype", x.dtype},
                    {"function", function},
                    {"pad_rank", x.shape.size() >= 4},
                    {"indices", has_indices && descriptor["indices"].enumerator() ==
                                                   "CUDNN_REDUCE_TENSOR_FLATTENED_INDICES"},
                    {"nan", translate(descriptor["nanOpt"], kNanOptions)}};
  if (!x.has_strides(dense_strides(x.shape))) reading.params["strides"] = x.strides;
  if (!y.has_strides(dense_strides(y.shape)))
    reading.assume_otherwise("a dense output; the program's was not");
  check_compute_type(reading, descriptor["compType"]);
  if (call.function != "cudnnReduceTensor") return reading;

  reading.params["alpha"] = arguments["alpha"].real();
  reading.params["beta"] = arguments["beta"].real();
  read_offset(reading, "x", arguments.find("aData"));
  place_tensors(reading, call,
                {{"x", "aData"}, {"y0", "destData"}, {"y", "destData"}, {"indices", "indices"}});
  if (reading.live) reading.live->masks = {"x", "y"};
  return reading;
}

}  // namespace

CallReaders ReduceOp::readers() const {
  return {{"cudnnReduceTensor", CallReader::Role::compute, read_reduce},
          {"cudnnGetReductionWorkspaceSize", CallReader::Role::preparation, read_reduce}};
}

}  // namespace dnnrepro
