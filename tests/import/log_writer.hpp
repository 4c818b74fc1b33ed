#pragma once

#include <fmt/core.h>

#include "model/case/layout.hpp"

// Writes records as cuDNN 9 does, for the tests and the benchmark.
namespace dnnrepro::test {

inline std::string field(std::string_view name, std::string_view value) {
  return fmt::format("{}: type=int; val={};\n", name, value);
}
inline std::string field(std::string_view name, int64_t value) { return field(name, std::to_string(value)); }
inline std::string list(std::string_view name, const Ints& values) {
  return field(name, "[" + join(values, ",") + "]");
}
inline std::string choice(std::string_view name, std::string_view value) {
  return fmt::format("{}: type=cudnnEnum_t; val=CUDNN_{} (0);\n", name, value);
}
inline std::string pointer(std::string_view name, uint64_t address = 0x7f0000001000) {
  return fmt::format("{}: location=dev; addr={};\n", name,
                     address == 0 ? "NULL_PTR" : fmt::format("{:#x}", address));
}
inline std::string indented(std::string_view lines, std::string_view indent) {
  std::string text;
  for (const std::string& line : split(lines, '\n')) text += fmt::format("{}{}\n", indent, line);
  return text;
}
inline std::string group(std::string_view name, std::string_view lines,
                         std::string_view type = "cudnnDescriptor_t") {
  return fmt::format("{}: type={}:\n{}", name, type, indented(lines, "    "));
}
inline std::string tensor(std::string_view name, const Ints& shape, const Ints& strides = {},
                          std::string_view type = "DATA_FLOAT", int64_t id = 120) {
  return group(name, choice("dataType", type) + field("nbDims", std::ssize(shape)) + list("dimA", shape) +
                         list("strideA", strides.empty() ? dense_strides(shape) : strides) +
                         field("uid", id));
}

inline std::string record(std::string_view function, std::string_view lines = {}, int thread = 7,
                          char level = 'I') {
  const char mark = static_cast<char>(level - 'A' + 'a');
  return fmt::format(
      "\n{0}! CuDNN (v91900 56) function {1}() called:\n{2}"
      "{3}! Time: 2026-01-01T00:00:00.000000 (0d+0h+0m+0s since start)\n"
      "{3}! Process=0; Thread={4}; GPU=0; Handle=0x3c000000; StreamId=(nil) (defaultStream).\n\n",
      level, function, indented(lines, fmt::format("{}!     ", mark)), mark, thread);
}
inline std::string complaint(char level, std::string_view function, std::string_view status, int thread = 7) {
  return record(
      function,
      fmt::format("Info: Traceback contains 1 message(s)\n    {}: CUDNN_STATUS_{}; Reason: it went wrong\n",
                  level == 'E' ? "Error" : "Warning", status),
      thread, level);
}
inline std::string returned(std::string_view function, std::string_view status) {
  return record(function, choice("status", fmt::format("STATUS_{}", status)));
}
inline std::string tidy_up() { return record("cudnnDestroyTensorDescriptor"); }

inline std::string batchnorm_forward(const Ints& shape, int thread = 7, const Ints& strides = {},
                                     std::string_view momentum = "0.1") {
  return record("cudnnBatchNormalizationForwardTrainingEx",
                choice("mode", "BATCHNORM_SPATIAL") + choice("bnOps", "BATCHNORM_OPS_BN") +
                    field("alpha", "1.000000") + field("beta", "0.000000") + tensor("xDesc", shape, strides) +
                    pointer("xData") + tensor("yDesc", shape, strides) +
                    field("exponentialAverageFactor", momentum) + pointer("resultRunningMeanData") +
                    field("epsilon", "1e-05"),
                thread);
}

inline std::string batchnorm_backward(const Ints& shape, int thread = 7) {
  return record("cudnnBatchNormalizationBackwardEx",
                choice("mode", "BATCHNORM_SPATIAL") + choice("bnOps", "BATCHNORM_OPS_BN") +
                    field("alphaDataDiff", 1) + field("betaDataDiff", 0) + field("alphaParamDiff", 1) +
                    field("betaParamDiff", 0) + tensor("xDesc", shape) + tensor("dyDesc", shape) +
                    field("epsilon", "1e-05"),
                thread);
}

// Stride 1, no padding. `output` is y, dx or dweight.
inline std::string conv_operation(std::string_view output, const Ints& x, const Ints& weight,
                                  Ints (*strides)(const Ints&) = dense_strides) {
  const Ints y{x[0], weight[0], x[2] - weight[2] + 1, x[3] - weight[3] + 1};
  const std::string_view kind = output == "y"    ? "FORWARD"
                                : output == "dx" ? "BACKWARD_DATA"
                                                 : "BACKWARD_FILTER";
  return group(
      "operation",
      tensor(output == "dx" ? "dxDesc" : "xDesc", x, strides(x)) +
          tensor(output == "dweight" ? "dwDesc" : "wDesc", weight, strides(weight), "DATA_FLOAT", 119) +
          group("convDesc", choice("computeType", "DATA_FLOAT") + choice("mode", "CROSS_CORRELATION") +
                                list("upperPadA", {0, 0}) + list("lowerPadA", {0, 0}) +
                                list("strideA", {1, 1}) + list("dilationA", {1, 1})) +
          tensor(output == "y" ? "yDesc" : "dyDesc", y, strides(y), "DATA_FLOAT", 121) + field("alpha", 1) +
          field("beta", 0),
      fmt::format("CUDNN_BACKEND_OPERATION_CONVOLUTION_{}_DESCRIPTOR", kind));
}

inline std::string execution(const std::string& operations, int engine = 1,
                             std::string_view status = "SUCCESS", uint64_t x = 0x7f0000001000) {
  const std::string plan =
      group("engcfg", group("engine", group("opGraph", operations) + field("engine_id", engine)));
  return record("cudnnBackendExecute",
                group("executionPlan", plan) + group("variantPack", pointer("Uid=120", x))) +
         returned("cudnnBackendExecute", status);
}

// The text of an execution that says nothing of use, and then cuDNN's JSON for it.
inline std::string execution_with_json(std::string_view json, std::string_view status = "SUCCESS",
                                       const std::string& function = "cudnnBackendExecute") {
  return record(function, field("executionPlan", "NULL_PTR")) +
         record(function + "GraphVisualize", fmt::format("apiLog: type=json; val={};", json)) +
         returned(function, status);
}

inline std::string ctc_settings(const Ints& shape, int longest) {
  return field("maxLabelLength", longest) + field("maxInputLength", shape[0]) +
         tensor("gradientsDesc", shape) + choice("algo", "CTC_LOSS_ALGO_NON_DETERMINISTIC") +
         group("ctcLossDesc",
               choice("normMode", "LOSS_NORMALIZATION_SOFTMAX") + choice("gradMode", "PROPAGATE_NAN"));
}
inline std::string ctc_query(const Ints& shape, int longest) {
  return record(
      "cudnnGetCTCLossWorkspaceSizeInternal",
      field("isLabelDataOnDevice", "false") + tensor("probsDesc", shape) + ctc_settings(shape, longest));
}
inline std::string ctc_loss(const Ints& shape, const std::string& lengths, int longest) {
  return record("cudnnCTCLossInternal", tensor("probsDesc", shape) + pointer("probs") + lengths +
                                            ctc_settings(shape, longest) + pointer("gradients") +
                                            pointer("workspace"));
}

inline std::string lstm_descriptor() {
  return choice("algo", "RNN_ALGO_STANDARD") + choice("cellMode", "LSTM") +
         choice("biasMode", "RNN_DOUBLE_BIAS") + field("inputSize", 4) + field("hiddenSize", 8) +
         field("projSize", 6) + field("numLayers", 2) + group("dropoutDesc", field("dropout", "0.25")) +
         choice("inputMode", "LINEAR_INPUT") + choice("bidirectional", "UNIDIRECTIONAL") +
         choice("mathPrec", "DATA_FLOAT") + choice("mathMode", "FMA_MATH");
}
inline std::string lstm_call(std::string_view function, const Ints& lengths, const std::string& more) {
  return record(function, group("rnnDesc", lstm_descriptor()) +
                              group("xDesc", choice("dataType", "DATA_FLOAT") +
                                                 list("dimA", {lengths[0], std::ssize(lengths), 4}) +
                                                 list("seqLengthArray", lengths) +
                                                 choice("layout", "RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED")) +
                              more);
}

}  // namespace dnnrepro::test
