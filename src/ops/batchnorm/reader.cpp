#include "model/call/reader.hpp"
#include "ops/batchnorm/batchnorm.hpp"

namespace dnnrepro {
namespace {

std::string batchnorm_fusion(const Argument& arguments) {
  const std::string fuse = translate(arguments["bnOps"], kBatchNormFusions);
  if (fuse != "none") translate(arguments["activationDesc"]["mode"], {{"CUDNN_ACTIVATION_RELU", "relu"}});
  return fuse;
}

CallReading read_batchnorm(const Call& call) {
  const Argument& arguments = call.arguments;
  const std::string& function = call.function;
  const TensorArgument x(arguments["xDesc"]);
  if (x.shape.size() < 2) throw UncoveredCall{"a tensor of one dimension"};
  CallReading reading = reading_of(call, "batchnorm");
  reading.params = {{"shape", x.shape},
                    {"dtype", x.dtype},
                    {"pad_rank", x.shape.size() >= 4},
                    {"epsilon", arguments["epsilon"].real()},
                    {"mode", translate(arguments["mode"], kBatchNormModes)}};
  const bool backward = has_text(function, "Backward");
  const TensorArgument other(arguments[backward ? "dyDesc" : "yDesc"]);
  if (other.shape != x.shape) throw UncoveredCall{"tensors of different shapes"};
  read_layout(reading, {&x, &other});
  read_offset(reading, "x", arguments.find("xData"));
  check_scaling(reading, arguments.at({"alpha", "alphaDataDiff"}), arguments.at({"beta", "betaDataDiff"}));
  place_tensors(reading, call, {{"x", "xData"}, {"scale", "scale"}, {"bias", "bias"}});

  if (function.ends_with("Inference")) {
    place_tensors(reading, call, {{"y", "yData"}, {"running_mean", "mean"}, {"running_var", "variance"}});
    reading.params["pass"] = std::string("inference");
    return reading;
  }
  if (function.ends_with("Ex")) {
    reading.params["fuse"] = batchnorm_fusion(arguments);
  } else {
    reading.params["api"] = std::string("plain");
  }
  if (backward) {
    reading.part = "backward";
    check_scaling(reading, arguments["alphaParamDiff"], arguments["betaParamDiff"]);
    place_tensors(
        reading, call,
        {{"dy", "dyData"}, {"dx", "dxData"}, {"dz", "dzData"}, {"dscale", "dscale"}, {"dbias", "dbias"}});
    if (reading.live && reading.params.contains("fuse") && reading.params["fuse"] == Value("add_relu"))
      reading.live->carried = {"z"};
  } else {
    place_tensors(reading, call,
                  {{"y", "yData"},
                   {"z", "zData"},
                   {"running_mean", "resultRunningMeanData"},
                   {"new_running_mean", "resultRunningMeanData"},
                   {"running_var", "variance"},
                   {"new_running_var", "variance"},
                   {"saved_mean", "savedMean"},
                   {"saved_inv_std", "savedInvStd"}});
    reading.details["momentum"] = arguments["exponentialAverageFactor"].real();
    if (arguments["resultRunningMeanData"].is_null())
      reading.notes.emplace_back("Assumed: running statistics, which the program did not keep.");
  }
  return reading;
}

}  // namespace

CallReaders BatchNormOp::readers() const {
  CallReaders readers;
  for (const char* function :
       {"cudnnBatchNormalizationForwardInference", "cudnnBatchNormalizationForwardTraining",
        "cudnnBatchNormalizationForwardTrainingEx", "cudnnBatchNormalizationBackward",
        "cudnnBatchNormalizationBackwardEx"}) {
    readers.push_back({function, CallReader::Role::compute, read_batchnorm});
  }
  return readers;
}

}  // namespace dnnrepro
