#include "model/call/reader.hpp"

#include "ops/add/add.hpp"

namespace dnnrepro {
namespace {

CallReading read_add(const Call& call) {
  const Argument& arguments = call.arguments;
  const TensorArgument bias(arguments["biasDesc"]);
  const TensorArgument x(arguments["srcDestDesc"]);
  if (x.shape.size() < 2 || bias.shape.size() != x.shape.size())
    throw UncoveredCall{"tensors of one dimension, or of different ranks"};
  if (bias.dtype != x.dtype) throw UncoveredCall{"mixed types"};
  if (arguments["alpha"].is_null() || arguments["beta"].is_null())
    throw UncoveredCall{"a null scaling factor"};
  CallReading reading = reading_of(call, "add");
  reading.params = {{"shape", x.shape},
                    {"bias", bias.shape},
                    {"dtype", x.dtype},
                    {"alpha", arguments["alpha"].real()},
                    {"beta", arguments["beta"].real()}};
  read_layout(reading, {&x, &bias});
  read_offset(reading, "x", arguments.find("srcDestData"));
  place_tensors(reading, call, {{"bias", "biasData"}, {"y", "srcDestData"}});
  // With a beta of 0, the memory may hold anything beforehand.
  if (arguments["beta"].real() != 0) place_tensors(reading, call, {{"x", "srcDestData"}});
  return reading;
}

}  // namespace

CallReaders AddOp::readers() const { return {{"cudnnAddTensor", CallReader::Role::compute, read_add}}; }

}  // namespace dnnrepro
