// The cuDNN functions that the watcher intercepts: WATCH(role, function, parameters...). The roles are in
// roles.hpp. An op's reader finds each argument by the name given here, so use the name in cuDNN's log.
#include "explain/preload/roles.hpp"

// In cuDNN's headers only from 9.5 on.
extern "C" __attribute__((visibility("default"))) cudnnStatus_t cudnnBackendPopulateCudaGraph(cudnnHandle_t,
                                                                                              void*, void*,
                                                                                              cudaGraph_t);
extern "C" __attribute__((visibility("default"))) cudnnStatus_t cudnnBackendUpdateCudaGraph(cudnnHandle_t,
                                                                                            void*, void*,
                                                                                            cudaGraph_t);

namespace dnnrepro::watcher {

template <class Function, size_t kIndex>
struct ParameterOf;
template <class Result, class... Parameters, size_t kIndex>
struct ParameterOf<Result(Parameters...), kIndex> {
  using Type = std::tuple_element_t<kIndex, std::tuple<Parameters...>>;
  using Returned = Result;
};

// Declares each name with the type that cuDNN's header gives the parameter in that place. A macro cannot call
// itself, so the call is put off, and RESCAN has the preprocessor come back to it up to 64 times.
#define RESCAN4(...) RESCAN1(RESCAN1(RESCAN1(RESCAN1(__VA_ARGS__))))
#define RESCAN16(...) RESCAN4(RESCAN4(RESCAN4(RESCAN4(__VA_ARGS__))))
#define RESCAN(...) RESCAN16(RESCAN16(RESCAN16(RESCAN16(__VA_ARGS__))))
#define RESCAN1(...) __VA_ARGS__
#define LATER ()
#define DECLARE_NEXT() DECLARE
#define DECLARE(function, index, name, ...)                       \
  ParameterOf<decltype(function), (index)>::Type name __VA_OPT__( \
      , DECLARE_NEXT LATER(function, (index) + 1, __VA_ARGS__))
#define PARAMETERS(function, ...) RESCAN(DECLARE(function, 0, __VA_ARGS__, ))

// Each function gets two ways in: its own name, for the dynamic linker, and an entry for dlsym to hand out.
#define WATCH(role, function, ...)                                                                           \
  extern "C" [[gnu::visibility("default")]] ParameterOf<decltype(function), 0>::Returned function(           \
      PARAMETERS(function, __VA_ARGS__)) {                                                                   \
    return intercept(role, {#function, #__VA_ARGS__}, linked_target(#function, __builtin_return_address(0)), \
                     &::function, __VA_ARGS__);                                                              \
  }                                                                                                          \
  Hook function##_hook(#function, reinterpret_cast<void*>(+[](PARAMETERS(function, __VA_ARGS__)) {           \
                         return intercept(role, {#function, #__VA_ARGS__},                                   \
                                          looked_up_target(function##_hook, __builtin_return_address(0)),    \
                                          &::function, __VA_ARGS__);                                         \
                       }));

// For a function that the headers may lack, whose first argument is a stream and whose others are all
// integers or pointers. Each of those takes one word, and passing on more words than there are does no harm.
using OnStream = cudnnStatus_t(CUstream, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                               Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
#define WORDS stream, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w
#define WATCH_LATER(function)                                                                             \
  [[gnu::visibility("default")]] OnStream function##_later asm(#function);                                \
  cudnnStatus_t function##_later(PARAMETERS(function##_later, WORDS)) {                                   \
    return intercept(kUnread, {#function, ""}, linked_target(#function, __builtin_return_address(0)),     \
                     &function##_later, WORDS);                                                           \
  }                                                                                                       \
  Hook function##_hook(#function, reinterpret_cast<void*>(+[](PARAMETERS(function##_later, WORDS)) {      \
                         return intercept(kUnread, {#function, ""},                                       \
                                          looked_up_target(function##_hook, __builtin_return_address(0)), \
                                          &function##_later, WORDS);                                      \
                       }));

// NOLINTBEGIN(readability-identifier-naming, readability-suspicious-call-argument)

// The graph API.
WATCH(kComputes, cudnnBackendExecute, handle, executionPlan, variantPack)
WATCH(kComputes, cudnnBackendPopulateCudaGraph, handle, executionPlan, variantPack, graph)
WATCH(kComputes, cudnnBackendUpdateCudaGraph, handle, executionPlan, variantPack, graph)
WATCH(kGetsAttribute, cudnnBackendGetAttribute, descriptor, name, type, most, count, values)
WATCH(kSetsAttribute, cudnnBackendSetAttribute, descriptor, name, type, count, values)
WATCH(kFinalizes, cudnnBackendFinalize, descriptor)
WATCH(kDestroys, cudnnBackendDestroyDescriptor, descriptor)

// The older calls that an op reads.
WATCH(kComputes, cudnnConvolutionForward, handle, alpha, xDesc, xData, wDesc, wData, convDesc, algo,
      workspace, bytes, beta, yDesc, yData)
WATCH(kComputes, cudnnConvolutionBackwardData, handle, alpha, wDesc, wData, dyDesc, dyData, convDesc, algo,
      workspace, bytes, beta, dxDesc, dxData)
WATCH(kComputes, cudnnConvolutionBackwardFilter, handle, alpha, xDesc, xData, dyDesc, dyData, convDesc, algo,
      workspace, bytes, beta, dwDesc, dwData)
WATCH(kComputes, cudnnBatchNormalizationForwardInference, handle, mode, alpha, beta, xDesc, xData, yDesc,
      yData, parameterDesc, scale, bias, mean, variance, epsilon)
WATCH(kComputes, cudnnBatchNormalizationForwardTraining, handle, mode, alpha, beta, xDesc, xData, yDesc,
      yData, parameterDesc, scale, bias, exponentialAverageFactor, resultRunningMeanData, variance, epsilon,
      savedMean, savedInvStd)
WATCH(kComputes, cudnnBatchNormalizationForwardTrainingEx, handle, mode, bnOps, alpha, beta, xDesc, xData,
      zDesc, zData, yDesc, yData, parameterDesc, scale, bias, exponentialAverageFactor, resultRunningMeanData,
      variance, epsilon, savedMean, savedInvStd, activationDesc, workspace, bytes, reserve, reserveBytes)
WATCH(kComputes, cudnnBatchNormalizationBackward, handle, mode, alphaDataDiff, betaDataDiff, alphaParamDiff,
      betaParamDiff, xDesc, xData, dyDesc, dyData, dxDesc, dxData, parameterDesc, scale, dscale, dbias,
      epsilon, savedMean, savedInvStd)
WATCH(kComputes, cudnnBatchNormalizationBackwardEx, handle, mode, bnOps, alphaDataDiff, betaDataDiff,
      alphaParamDiff, betaParamDiff, xDesc, xData, yDesc, yData, dyDesc, dyData, dzDesc, dzData, dxDesc,
      dxData, parameterDesc, scale, bias, dscale, dbias, epsilon, savedMean, savedInvStd, activationDesc,
      workspace, bytes, reserve, reserveBytes)
WATCH(kComputes, cudnnCTCLoss, handle, probsDesc, probs, labels, labelLengths, inputLengths, costs,
      gradientsDesc, gradients, algo, ctcLossDesc, workspace, bytes)
WATCH(kComputes, cudnnCTCLoss_v8, handle, algo, ctcLossDesc, probsDesc, probs, labels, labelLengths,
      inputLengths, costs, gradientsDesc, gradients, bytes, workspace)
WATCH(kComputes, cudnnRNNForward, handle, rnnDesc, fwdMode, lengths, xDesc, x, yDesc, y, hDesc, hx, hy, cDesc,
      cx, cy, weightSpaceSize, weightSpace, bytes, workspace, reserveBytes, reserve)
WATCH(kComputes, cudnnRNNBackwardData_v8, handle, rnnDesc, lengths, yDesc, y, dy, xDesc, dx, hDesc, hx, dhy,
      dhx, cDesc, cx, dcy, dcx, weightSpaceSize, weightSpace, bytes, workspace, reserveBytes, reserve)
WATCH(kComputes, cudnnRNNBackwardWeights_v8, handle, rnnDesc, addGrad, lengths, xDesc, x, hDesc, hx, yDesc, y,
      weightSpaceSize, dweightSpace, bytes, workspace, reserveBytes, reserve)
WATCH(kComputes, cudnnReduceTensor, handle, reduceDesc, indices, indexBytes, workspace, bytes, alpha, aDesc,
      aData, beta, destDesc, destData)
WATCH(kComputes, cudnnAddTensor, handle, alpha, biasDesc, biasData, beta, srcDestDesc, srcDestData)
WATCH(kComputes, cudnnSoftmaxForward, handle, algorithm, mode, alpha, srcDesc, srcData, beta, destDesc,
      destData)
WATCH(kComputes, cudnnSoftmaxBackward, handle, algorithm, mode, alpha, srcDesc, srcData, srcDiffDesc,
      srcDiffData, beta, destDiffDesc, destDiffData)
WATCH(kComputes, cudnnPoolingForward, handle, poolingDesc, alpha, srcDesc, srcData, beta, destDesc, destData)
WATCH(kComputes, cudnnPoolingBackward, handle, poolingDesc, alpha, srcDesc, srcData, srcDiffDesc, srcDiffData,
      destDesc, destData, beta, destDiffDesc, destDiffData)
WATCH(kComputes, cudnnSpatialTfSamplerForward, handle, stDesc, alpha, xDesc, x, grid, beta, yDesc, y)
WATCH(kComputes, cudnnSpatialTfSamplerBackward, handle, stDesc, alpha, xDesc, x, beta, dxDesc, dx, alphaDgrid,
      dyDesc, dy, grid, betaDgrid, dgrid)

// Calls that may refuse what comes next.
WATCH(kPrepares, cudnnCreate, made)
WATCH(kPrepares, cudnnGetCTCLossWorkspaceSize, handle, probsDesc, gradientsDesc, labels, labelLengths,
      inputLengths, algo, ctcLossDesc, bytes)
WATCH(kPrepares, cudnnGetCTCLossWorkspaceSize_v8, handle, algo, ctcLossDesc, probsDesc, gradientsDesc, bytes)
WATCH(kPrepares, cudnnGetReductionWorkspaceSize, handle, reduceDesc, aDesc, destDesc, bytes)
WATCH(kPrepares, cudnnGetRNNTempSpaceSizes, handle, rnnDesc, fwdMode, xDesc, bytes, reserveBytes)
WATCH(kSetsRnn, cudnnSetRNNDescriptor_v8, rnnDesc, algo, cellMode, biasMode, dirMode, inputMode, dataType,
      mathPrec, mathType, inputSize, hiddenSize, projSize, numLayers, dropoutDesc, flags)
WATCH(kSetsSequences, cudnnSetRNNDataDescriptor, sequences, type, layout, time, batch, width, lengths, fill)
WATCH(kGivesMessage, cudnnGetLastErrorString, message, size)

// Calls that no op reads. Their outputs are scanned all the same.
WATCH(kComputes, cudnnActivationForward, handle, activationDesc, alpha, xDesc, x, beta, yDesc, y)
WATCH(kComputes, cudnnActivationBackward, handle, activationDesc, alpha, yDesc, y, dyDesc, dy, xDesc, x, beta,
      dxDesc, dx)
WATCH(kComputes, cudnnTransformTensor, handle, alpha, xDesc, x, beta, yDesc, y)
WATCH(kComputes, cudnnConvolutionBackwardBias, handle, alpha, dyDesc, dy, beta, dbDesc, db)
WATCH(kComputes, cudnnConvolutionBiasActivationForward, handle, alpha1, xDesc, x, wDesc, w, convDesc, algo,
      workspace, bytes, alpha2, zDesc, z, biasDesc, bias, activationDesc, yDesc, y)

// The other calls that launch work. Only the number of their arguments matters.
WATCH(kUnread, cudnnOpTensor, a, b, c, d, e, f, g, h, i, j, k)
WATCH(kUnread, cudnnScaleTensor, a, b, c, d)
WATCH(kUnread, cudnnSetTensor, a, b, c, d)
WATCH(kUnread, cudnnTransformTensorEx, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnTransformFilter, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnReorderFilterAndBias, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnIm2Col, a, b, c, d, e, f)
WATCH(kUnread, cudnnFindConvolutionForwardAlgorithm, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnFindConvolutionForwardAlgorithmEx, a, b, c, d, e, f, g, h, i, j, k, l, m)
WATCH(kUnread, cudnnFindConvolutionBackwardDataAlgorithm, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnFindConvolutionBackwardDataAlgorithmEx, a, b, c, d, e, f, g, h, i, j, k, l, m)
WATCH(kUnread, cudnnFindConvolutionBackwardFilterAlgorithm, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnFindConvolutionBackwardFilterAlgorithmEx, a, b, c, d, e, f, g, h, i, j, k, l, m)
WATCH(kUnread, cudnnDropoutForward, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnDropoutBackward, a, b, c, d, e, f, g, h)
WATCH(kUnread, cudnnLRNCrossChannelForward, a, b, c, d, e, f, g, h, i)
WATCH(kUnread, cudnnLRNCrossChannelBackward, a, b, c, d, e, f, g, h, i, j, k, l, m)
WATCH(kUnread, cudnnDivisiveNormalizationForward, a, b, c, d, e, f, g, h, i, j, k, l)
WATCH(kUnread, cudnnDivisiveNormalizationBackward, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
WATCH(kUnread, cudnnNormalizationForwardInference, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t,
      u)
WATCH(kUnread, cudnnNormalizationForwardTraining, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t,
      u, v, w, x, y, z, A, B)
WATCH(kUnread, cudnnNormalizationBackward, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v,
      w, x, y, z, A, B, C, D, E, F, G)
WATCH(kUnread, cudnnSpatialTfGridGeneratorForward, a, b, c, d)
WATCH(kUnread, cudnnSpatialTfGridGeneratorBackward, a, b, c, d)
WATCH(kUnread, cudnnMultiHeadAttnForward, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
WATCH(kUnread, cudnnMultiHeadAttnBackwardData, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u,
      v, w)
WATCH(kUnread, cudnnMultiHeadAttnBackwardWeights, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
WATCH(kUnread, cudnnFusedOpsExecute, a, b, c)
// These came after 9.19, and take a stream and no handle.
WATCH_LATER(cudnnCausalConv1dForward)
WATCH_LATER(cudnnCausalConv1dBackward)
WATCH_LATER(cudnnCausalConv1dNwhForward)
WATCH_LATER(cudnnCausalConv1dNwhBackward)
WATCH_LATER(cudnnB2BCausalConv1dForward)
WATCH_LATER(cudnnB2BCausalConv1dBackward)
WATCH_LATER(cudnnFFTCausalConv1dForward)
WATCH_LATER(cudnnFFTCausalConv1dBackward)
WATCH_LATER(cudnnLongFFTCausalConv1dForward)
WATCH_LATER(cudnnLongFFTCausalConv1dBackward)
WATCH_LATER(cudnnGnnAggHgBasisPostForward)
WATCH_LATER(cudnnGnnAggHgBasisPostBackward)
WATCH_LATER(cudnnGnnAggSimpleForward)
WATCH_LATER(cudnnGnnAggSimpleBackward)
WATCH_LATER(cudnnGnnMhaGatForward)
WATCH_LATER(cudnnGnnMhaGatBackward)
WATCH_LATER(cudnnGnnMhaGatV2Forward)
WATCH_LATER(cudnnGnnMhaGatV2Backward)
WATCH_LATER(cudnnGnnMhaSimpleForward)
WATCH_LATER(cudnnGnnMhaSimpleBackward)

// NOLINTEND(readability-identifier-naming, readability-suspicious-call-argument)

}  // namespace dnnrepro::watcher
