// Reads the older API's descriptors back from cuDNN.
#include <algorithm>
#include <numeric>
#include <vector>

#include "explain/preload/description.hpp"

namespace dnnrepro::watcher {
namespace {

using Axes = std::array<int, CUDNN_DIM_MAX>;

std::span<const int> first_of(const Axes& axes, int count) {
  return std::span(axes).first(std::clamp(count, 0, CUDNN_DIM_MAX));
}

struct RnnSettings {
  cudnnRNNAlgo_t algo{};
  cudnnRNNMode_t cell{};
  cudnnRNNBiasMode_t bias{};
  cudnnDirectionMode_t direction{};
  cudnnRNNInputMode_t input{};
  cudnnDataType_t type{};
  cudnnDataType_t precision{};
  cudnnMathType_t math{};
  int32_t input_size = 0, hidden_size = 0, projection_size = 0, layers = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  uint32_t flags = 0;

  bool read(const Cudnn& cudnn, cudnnRNNDescriptor_t rnn) {
    return cudnn.get_rnn(rnn, &algo, &cell, &bias, &direction, &input, &type, &precision, &math, &input_size,
                         &hidden_size, &projection_size, &layers, &dropout, &flags) == CUDNN_STATUS_SUCCESS;
  }
};

}  // namespace

void Description::add_fields(cudnnTensorDescriptor_t tensor) {
  cudnnDataType_t type{};
  int rank = 0;
  Axes sizes{}, strides{};
  if (cudnn_.get_tensor(tensor, CUDNN_DIM_MAX, &type, &rank, sizes.data(), strides.data()) != 0) return;
  has_doubles_ = has_doubles_ || type == CUDNN_DATA_DOUBLE;
  note_shape(type, first_of(sizes, rank), first_of(strides, rank));
  add_all("dataType, dimA, strideA", type, first_of(sizes, rank), first_of(strides, rank));
}

void Description::add_fields(cudnnFilterDescriptor_t filter) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Axes sizes{};
  if (cudnn_.get_filter(filter, CUDNN_DIM_MAX, &type, &format, &rank, sizes.data()) != 0) return;
  note_shape(type, first_of(sizes, rank));
  add_all("dataType, dimA, format", type, first_of(sizes, rank), format);
}

void Description::add_fields(cudnnConvolutionDescriptor_t convolution) {
  int rank = 0;
  Axes padding{}, strides{}, dilations{};
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t type{};
  cudnnMathType_t math{};
  if (cudnn_.get_convolution(convolution, CUDNN_DIM_MAX - 2, &rank, padding.data(), strides.data(),
                             dilations.data(), &mode, &type) != 0 ||
      cudnn_.get_convolution_math(convolution, &math) != 0)
    return;
  add_all("mode, dataType, mathType, padA, strideA, dilationA", mode, type, math, first_of(padding, rank),
          first_of(strides, rank), first_of(dilations, rank));
}

void Description::add_fields(cudnnActivationDescriptor_t activation) {
  cudnnActivationMode_t mode{};
  cudnnNanPropagation_t nan{};
  double coefficient = 0;
  if (cudnn_.get_activation(activation, &mode, &nan, &coefficient) == 0) add("mode", mode);
}

void Description::add_fields(cudnnPoolingDescriptor_t pooling) {
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nan{};
  int rank = 0;
  Axes window{}, padding{}, strides{};
  if (cudnn_.get_pooling(pooling, CUDNN_DIM_MAX - 2, &mode, &nan, &rank, window.data(), padding.data(),
                         strides.data()) != 0)
    return;
  add_all("mode, maxpoolingNanOpt, windowDimA, paddingA, strideA", mode, nan, first_of(window, rank),
          first_of(padding, rank), first_of(strides, rank));
}

void Description::add_fields(cudnnReduceTensorDescriptor_t reduction) {
  cudnnReduceTensorOp_t function{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nan{};
  cudnnReduceTensorIndices_t indices{};
  cudnnIndicesType_t index_type{};
  if (cudnn_.get_reduction(reduction, &function, &type, &nan, &indices, &index_type) != 0) return;
  add_all("op, compType, nanOpt, indices", function, type, nan, indices);
}

void Description::add_fields(cudnnCTCLossDescriptor_t ctc) {
  cudnnDataType_t type{};
  cudnnLossNormalizationMode_t normalisation{};
  cudnnNanPropagation_t gradient{};
  int longest_label = 0;
  if (cudnn_.get_ctc(ctc, &type, &normalisation, &gradient, &longest_label) != 0) return;
  add_all("normMode, gradMode, maxLabelLength", normalisation, gradient, longest_label);
}

void Description::add_fields(cudnnDropoutDescriptor_t dropout) {
  float chance = 0;
  void* states = nullptr;
  unsigned long long seed = 0;
  if (cudnn_.get_dropout(dropout, handle_, &chance, &states, &seed) == 0) add("dropout", chance);
}

void Description::add_fields(cudnnRNNDescriptor_t rnn) {
  RnnSettings s;
  if (!s.read(cudnn_, rnn)) return;
  rnn_ = rnn;
  add_all(
      "algo, cellMode, biasMode, dirMode, inputMode, mathPrec, mathType, inputSize, hiddenSize, projSize, "
      "numLayers, dropoutDesc",
      s.algo, s.cell, s.bias, s.direction, s.input, s.precision, s.math, s.input_size, s.hidden_size,
      s.projection_size, s.layers, s.dropout);
  cudnnRNNClipMode_t clip{};
  cudnnNanPropagation_t nan{};
  double low = 0, high = 0;
  if (s.cell == CUDNN_LSTM && cudnn_.get_rnn_clip(rnn, &clip, &nan, &low, &high) == 0)
    add_all("clipMode, lclip, rclip", clip, low, high);
}

void Description::add_fields(cudnnRNNDataDescriptor_t sequences) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  std::array<int, 3> sizes{};
  std::vector<int> lengths;
  double fill = 0;  // cuDNN refuses to answer without a place for it
  const auto read = [&] {
    return cudnn_.get_rnn_data(sequences, &type, &layout, &sizes[0], &sizes[1], &sizes[2],
                               static_cast<int>(lengths.size()), lengths.empty() ? nullptr : lengths.data(),
                               &fill) == CUDNN_STATUS_SUCCESS;
  };
  if (!read()) return;
  lengths.resize(std::max(sizes[1], 0));
  if (!read()) return;
  const std::array packed{std::reduce(lengths.begin(), lengths.end()), 1, sizes[2]};
  note_shape(type, layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED ? packed : sizes);
  add_all("dataType, layout, dimA, seqLengthArray", type, layout, std::span<const int>(sizes),
          std::span<const int>(lengths));
}

// For each direction of each layer: the offset of each of cuDNN's matrices and biases, or -1 if there is
// none.
void Description::add_weight_places() {
  RnnSettings s;
  cudnnTensorDescriptor_t shape = nullptr;
  if (!s.read(cudnn_, rnn_) || cudnn_.create_tensor(&shape) != 0) return;
  const int matrices = s.cell == CUDNN_GRU                                          ? 6
                       : s.cell != CUDNN_LSTM                                       ? 2
                       : s.projection_size > 0 && s.projection_size < s.hidden_size ? 9
                                                                                    : 8;
  const auto offset_of = [&](const void* place) {
    return place == nullptr ? -1 : static_cast<const char*>(place) - static_cast<const char*>(weights_);
  };
  for (int run = 0; run < s.layers * (s.direction == CUDNN_BIDIRECTIONAL ? 2 : 1); ++run) {
    append(FieldKind::descriptor, "weightPlaces");
    ++depth_;
    for (int id = 0; id < matrices; ++id) {
      void* matrix = nullptr;
      void* bias = nullptr;
      cudnn_.get_rnn_weights(handle_, rnn_, run, weight_bytes_, weights_, id, shape, &matrix, shape, &bias);
      add_all("matrix, bias", offset_of(matrix), offset_of(bias));
    }
    --depth_;
  }
  cudnn_.destroy_tensor(shape);
  cudnn_.discard_message();
}

}  // namespace dnnrepro::watcher
