#include "import/call.hpp"

namespace dnnrepro {
namespace {

std::string batchnorm_fusion(const LogField& arguments) {
  const std::string fuse =
      translate(arguments["bnOps"], {{"CUDNN_BATCHNORM_OPS_BN", "none"},
                                     {"CUDNN_BATCHNORM_OPS_BN_ACTIVATION", "relu"},
                                     {"CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION", "add_relu"}});
  if (fuse != "none") translate(arguments["activationDesc"]["mode"], {{"CUDNN_ACTIVATION_RELU", "relu"}});
  return fuse;
}

LoggedCall read_batchnorm(const CallSource& source) {
  const LogField& arguments = source.arguments;
  const std::string& function = source.record.function;
  const LoggedTensor x(arguments["xDesc"]);
  if (x.shape.size() < 2) throw UncoveredCall{"a tensor of one dimension"};
  LoggedCall call{.op = "batchnorm", .name = function};
  call.params = {
      {"shape", x.shape},
      {"dtype", x.dtype},
      {"pad_rank", x.shape.size() >= 4},
      {"epsilon", arguments["epsilon"].real()},
      {"mode", translate(arguments["mode"], {{"CUDNN_BATCHNORM_SPATIAL", "spatial"},
                                             {"CUDNN_BATCHNORM_PER_ACTIVATION", "per_activation"},
                                             {"CUDNN_BATCHNORM_SPATIAL_PERSISTENT", "persistent"}})}};
  const bool backward = has_text(function, "Backward");
  const LoggedTensor other(arguments[backward ? "dyDesc" : "yDesc"]);
  if (other.shape != x.shape) throw UncoveredCall{"tensors of different shapes"};
  read_layout(call, {&x, &other});
  read_offset(call, "x", arguments.find("xData"));
  check_scaling(call, arguments.at({"alpha", "alphaDataDiff"}), arguments.at({"beta", "betaDataDiff"}));

  if (function.ends_with("Inference")) {
    call.params["pass"] = std::string("inference");
    return call;
  }
  if (function.ends_with("Ex")) {
    call.params["fuse"] = batchnorm_fusion(arguments);
  } else {
    call.params["api"] = std::string("plain");
  }
  if (backward) {
    call.part = "backward";
    check_scaling(call, arguments["alphaParamDiff"], arguments["betaParamDiff"]);
  } else {
    call.details["momentum"] = arguments["exponentialAverageFactor"].real();
    if (arguments["resultRunningMeanData"].is_null())
      call.notes.emplace_back("Assumed: running statistics, which the program did not keep.");
  }
  return call;
}

}  // namespace

CallReaders batchnorm_readers() {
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
