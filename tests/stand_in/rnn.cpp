#include <array>
#include <cstring>
#include <utility>

#include "stand_in/job.hpp"
// After the API's declarations.
#include "ops/rnn/rnn.hpp"
#include "stand_in/device.hpp"
#include "stand_in/rnn_values.hpp"

struct cudnnDropoutStruct {
  float probability = 0;
  void* states = nullptr;
  unsigned long long seed = 0;
};

struct cudnnRNNStruct {
  struct Arguments {
    cudnnRNNAlgo_t algo{};
    cudnnRNNMode_t cell{};
    cudnnRNNBiasMode_t bias{};
    cudnnDirectionMode_t direction{};
    cudnnRNNInputMode_t input_mode{};
    cudnnDataType_t type{};
    cudnnDataType_t precision{};
    cudnnMathType_t math{};
    int32_t input_size{};
    int32_t hidden{};
    int32_t projection{};
    int32_t layers{};
    cudnnDropoutDescriptor_t dropout{};
    uint32_t flags{};
  };
  struct Clip {
    cudnnRNNClipMode_t mode{};
    cudnnNanPropagation_t nan{};
    double low{};
    double high{};
  };

  Arguments given{};
  Clip clip{};
  dnnrepro::Random draws{0};  // as in cuDNN, each forward call draws new masks
  dnnrepro::Case network{};   // of one step and one sequence
  // Each weight's offset and size in bytes. They are kept because a caller asks once for every gate.
  std::map<std::string, std::pair<int64_t, int64_t>> places{};
};

struct cudnnRNNDataStruct {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int time{};
  int batch{};
  int width{};
  dnnrepro::Ints lengths{};
  std::array<std::byte, sizeof(double)> fill{};  // a number of its type
};

namespace dnnrepro::stand_in {
namespace {

using Pointers = std::map<std::string, const void*>;

// The weight space holds the case's weights one after another.
std::vector<TensorSpec> weights_of(const Case& network) {
  std::vector<TensorSpec> specs = tensors_of(network);
  std::erase_if(specs, [](const TensorSpec& s) {
    return !s.name.starts_with("weight") && !s.name.starts_with("bias");
  });
  return specs;
}

size_t weight_bytes(const Case& network) {
  size_t bytes = 0;
  for (const TensorSpec& spec : weights_of(network)) bytes += spec.bytes();
  return bytes;
}

Pointers weights_in(const void* space, const Case& network, const std::string& prefix = "") {
  Pointers pointers;
  const auto* next = static_cast<const std::byte*>(space);
  for (const TensorSpec& spec : weights_of(network))
    pointers[prefix + spec.name] = std::exchange(next, next + spec.bytes());
  return pointers;
}

Case rnn_case(const cudnnRNNStruct& rnn, const cudnnRNNDataStruct& x, const char* pass,
              const Pointers& states = {}) {
  Case c = rnn.network;
  c.params["layout"] = Strings{"time_major", "packed", "batch_major"}.at(x.layout);
  c.params["time"] = int64_t{x.time};
  c.params["batch"] = int64_t{x.batch};
  c.params["lengths"] = x.lengths;
  if (rnn.clip.mode == CUDNN_RNN_CLIP_MINMAX) c.params["clip"] = Reals{rnn.clip.low, rnn.clip.high};
  c.params["pass"] = pass;
  Strings omitted;
  for (const auto& [name, pointer] : states) {
    if (pointer == nullptr && (c.is("cell", "lstm") || !has_text(name, "c"))) omitted.push_back(name);
  }
  c.params["omit"] = omitted;
  normalise(c);
  return c;
}

// The reserve space holds the weights' gradients, then x, and then the draw of any dropout masks.
size_t x_bytes(const Case& c) { return tensors_of(c).front().bytes(); }
void* x_in(void* reserve, const Case& c) { return static_cast<std::byte*>(reserve) + weight_bytes(c); }
void* draw_in(void* reserve, const Case& c) { return static_cast<std::byte*>(x_in(reserve, c)) + x_bytes(c); }
size_t draw_bytes(const Case& c) { return RnnShape(c).drops ? sizeof(uint64_t) : 0; }

void run_rnn(const char* call, const Case& c, void* reserve, const std::vector<Pointers>& groups) {
  Pointers pointers;
  for (const Pointers& group : groups) pointers.insert(group.begin(), group.end());
  Job job(call, c);
  job.bind(pointers);
  uint64_t draw = 0;
  if (draw_bytes(c) > 0) std::memcpy(&draw, draw_in(reserve, c), sizeof draw);
  job.evaluate = [draw](const Job& self) { return rnn_values(self, draw); };
  run(std::move(job));
}

}  // namespace
}  // namespace dnnrepro::stand_in

using namespace dnnrepro;
using namespace dnnrepro::stand_in;

STAND_IN_DESCRIPTOR(Dropout)
STAND_IN_DESCRIPTOR(RNN)
STAND_IN_DESCRIPTOR(RNNData)

cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t, size_t* bytes) {
  return answer(bytes, kWorkspaceBytes);
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropout, cudnnHandle_t, float probability,
                                        void* states, size_t, unsigned long long seed) {
  return answer(dropout, {probability, states, seed});
}

cudnnStatus_t cudnnGetDropoutDescriptor(cudnnDropoutDescriptor_t dropout, cudnnHandle_t, float* probability,
                                        void** states, unsigned long long* seed) {
  return guarded([&] {
    require(dropout != nullptr, "a descriptor");
    answer_if_asked(probability, dropout->probability);
    answer_if_asked(states, dropout->states);
    answer_if_asked(seed, dropout->seed);
  });
}

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t rnn, cudnnRNNAlgo_t algo, cudnnRNNMode_t cell,
                                       cudnnRNNBiasMode_t bias, cudnnDirectionMode_t direction,
                                       cudnnRNNInputMode_t input_mode, cudnnDataType_t type,
                                       cudnnDataType_t precision, cudnnMathType_t math, int32_t input_size,
                                       int32_t hidden, int32_t projection, int32_t layers,
                                       cudnnDropoutDescriptor_t dropout, uint32_t flags) {
  return guarded([&] {
    rnn->given = {algo, cell,       bias,   direction,  input_mode, type,    precision,
                  math, input_size, hidden, projection, layers,     dropout, flags};
    rnn->network = case_for(
        "rnn", dtype_of(type),
        {{"cell", Strings{"relu", "tanh", "lstm", "gru"}.at(cell)},
         {"algo", Strings{"standard", "persist_static", "persist_dynamic", "persist_small"}.at(algo)},
         {"bias", Strings{"none", "input", "double", "recurrent"}.at(bias)},
         {"math", Strings{"default", "tensor_op", "allow_conversion", "fma"}.at(math)},
         {"bidirectional", direction == CUDNN_BIDIRECTIONAL},
         {"dropout", dropout == nullptr ? 0.0 : double{dropout->probability}},
         {"input_size", int64_t{input_size}},
         {"hidden_size", int64_t{hidden}},
         {"layers", int64_t{layers}},
         {"time", int64_t{1}},
         {"batch", int64_t{1}}});
    if (projection != hidden) rnn->network.params["projection"] = int64_t{projection};
    normalise(rnn->network);
    rnn->draws = Random(dropout == nullptr ? 0 : dropout->seed);
    rnn->places.clear();
    int64_t next = 0;
    for (const TensorSpec& spec : weights_of(rnn->network))
      rnn->places[spec.name] = {std::exchange(next, next + spec.bytes()), spec.bytes()};
  });
}

cudnnStatus_t cudnnGetRNNDescriptor_v8(cudnnRNNDescriptor_t rnn, cudnnRNNAlgo_t* algo, cudnnRNNMode_t* cell,
                                       cudnnRNNBiasMode_t* bias, cudnnDirectionMode_t* direction,
                                       cudnnRNNInputMode_t* input_mode, cudnnDataType_t* type,
                                       cudnnDataType_t* precision, cudnnMathType_t* math, int32_t* input_size,
                                       int32_t* hidden, int32_t* projection, int32_t* layers,
                                       cudnnDropoutDescriptor_t* dropout, uint32_t* flags) {
  return guarded([&] {
    require(rnn != nullptr, "a descriptor");
    answer_if_asked(algo, rnn->given.algo);
    answer_if_asked(cell, rnn->given.cell);
    answer_if_asked(bias, rnn->given.bias);
    answer_if_asked(direction, rnn->given.direction);
    answer_if_asked(input_mode, rnn->given.input_mode);
    answer_if_asked(type, rnn->given.type);
    answer_if_asked(precision, rnn->given.precision);
    answer_if_asked(math, rnn->given.math);
    answer_if_asked(input_size, rnn->given.input_size);
    answer_if_asked(hidden, rnn->given.hidden);
    answer_if_asked(projection, rnn->given.projection);
    answer_if_asked(layers, rnn->given.layers);
    answer_if_asked(dropout, rnn->given.dropout);
    answer_if_asked(flags, rnn->given.flags);
  });
}

cudnnStatus_t cudnnRNNSetClip_v8(cudnnRNNDescriptor_t rnn, cudnnRNNClipMode_t mode, cudnnNanPropagation_t nan,
                                 double low, double high) {
  return answer(&rnn->clip, {mode, nan, low, high});
}

cudnnStatus_t cudnnRNNGetClip_v8(cudnnRNNDescriptor_t rnn, cudnnRNNClipMode_t* mode,
                                 cudnnNanPropagation_t* nan, double* low, double* high) {
  return guarded([&] {
    require(rnn != nullptr, "a descriptor");
    answer_if_asked(mode, rnn->clip.mode);
    answer_if_asked(nan, rnn->clip.nan);
    answer_if_asked(low, rnn->clip.low);
    answer_if_asked(high, rnn->clip.high);
  });
}

cudnnStatus_t cudnnBuildRNNDynamic(cudnnHandle_t, cudnnRNNDescriptor_t, int) { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t data, cudnnDataType_t type,
                                        cudnnRNNDataLayout_t layout, int time, int batch, int width,
                                        const int* lengths, void* fill) {
  return guarded([&] {
    if (time > 65535) throw Refusal{"NOT_SUPPORTED", "too many time steps"};
    *data = {type, layout, time, batch, width, Ints(lengths, lengths + batch)};
    if (fill != nullptr) std::memcpy(data->fill.data(), fill, size_of(dtype_of(type)));
  });
}

cudnnStatus_t cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t data, cudnnDataType_t* type,
                                        cudnnRNNDataLayout_t* layout, int* time, int* batch, int* width,
                                        int room, int* lengths, void* fill) {
  return guarded([&] {
    require(data != nullptr && fill != nullptr, "a descriptor, and a place for its fill");
    answer_if_asked(type, data->type);
    answer_if_asked(layout, data->layout);
    answer_if_asked(time, data->time);
    answer_if_asked(batch, data->batch);
    answer_if_asked(width, data->width);
    answer_list(lengths, room, data->lengths);
    std::memcpy(fill, data->fill.data(), size_of(dtype_of(data->type)));
  });
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t, cudnnRNNDescriptor_t rnn, size_t* bytes) {
  return answer(bytes, weight_bytes(rnn->network));
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t, cudnnRNNDescriptor_t rnn, cudnnForwardMode_t mode,
                                        cudnnRNNDataDescriptor_t x, size_t* bytes, size_t* reserve_bytes) {
  return guarded([&] {
    const Case c = rnn_case(*rnn, *x, "forward");
    *bytes = kWorkspaceBytes;
    *reserve_bytes = mode == CUDNN_FWD_MODE_TRAINING ? weight_bytes(c) + x_bytes(c) + draw_bytes(c) : 0;
  });
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t, cudnnRNNDescriptor_t rnn, int32_t run, size_t,
                                      const void* space, int32_t id, cudnnTensorDescriptor_t, void** matrix,
                                      cudnnTensorDescriptor_t, void** bias) {
  const RnnShape s(rnn->network);
  const std::string suffix = Strings{"_ih", "_hh", "_hr"}.at(id / s.gates) + s.suffix(run);
  const auto gate_of = [&](const std::string& name) -> void* {
    if (!rnn->places.contains(name)) return nullptr;
    const auto [offset, bytes] = rnn->places.at(name);
    return static_cast<std::byte*>(const_cast<void*>(space)) + offset + id % s.gates * (bytes / s.gates);
  };
  *matrix = gate_of("weight" + suffix);
  return answer(bias, gate_of("bias" + suffix));
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t, cudnnRNNDescriptor_t rnn, cudnnForwardMode_t mode,
                              const int32_t* lengths, cudnnRNNDataDescriptor_t x_desc, const void* x,
                              cudnnRNNDataDescriptor_t, void* y, cudnnTensorDescriptor_t, const void* hx,
                              void* hy, cudnnTensorDescriptor_t, const void* cx, void* cy, size_t,
                              const void* weights, size_t bytes, void* workspace, size_t, void* reserve) {
  return guarded([&] {
    require_workspace(workspace, bytes);
    require(cudnnGetVersion() >= 8901 || is_device_memory(lengths, sizeof *lengths),
            "the lengths on the device before 8.9.1");
    const Pointers states{{"hx", hx}, {"cx", cx}, {"hy", hy}, {"cy", cy}};
    const Case c = rnn_case(*rnn, *x_desc, mode == CUDNN_FWD_MODE_TRAINING ? "forward" : "inference", states);
    if (mode == CUDNN_FWD_MODE_TRAINING) std::memcpy(x_in(reserve, c), x, x_bytes(c));
    const auto draw = static_cast<uint64_t>(rnn->draws.between(0, INT32_MAX));
    if (draw_bytes(c) > 0) std::memcpy(draw_in(reserve, c), &draw, sizeof draw);
    run_rnn("cudnnRNNForward", c, reserve, {states, {{"x", x}, {"y", y}}, weights_in(weights, c)});
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t, cudnnRNNDescriptor_t rnn, const int32_t*,
                                      cudnnRNNDataDescriptor_t, const void*, const void* dy,
                                      cudnnRNNDataDescriptor_t x_desc, void* dx, cudnnTensorDescriptor_t,
                                      const void* hx, const void* dhy, void* dhx, cudnnTensorDescriptor_t,
                                      const void* cx, const void* dcy, void* dcx, size_t, const void* weights,
                                      size_t bytes, void* workspace, size_t, void* reserve) {
  return guarded([&] {
    require_workspace(workspace, bytes);
    const Pointers states{{"hx", hx}, {"cx", cx}, {"dhy", dhy}, {"dcy", dcy}, {"dhx", dhx}, {"dcx", dcx}};
    const Case c = rnn_case(*rnn, *x_desc, "backward", states);
    run_rnn("cudnnRNNBackwardData_v8", c, reserve,
            {states,
             {{"x", x_in(reserve, c)}, {"dy", dy}, {"dx", dx}},
             weights_in(weights, c),
             weights_in(reserve, c, "d")});
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t, cudnnRNNDescriptor_t rnn, cudnnWgradMode_t,
                                         const int32_t*, cudnnRNNDataDescriptor_t, const void*,
                                         cudnnTensorDescriptor_t, const void*, cudnnRNNDataDescriptor_t,
                                         const void*, size_t bytes, void* dweights, size_t, void*, size_t,
                                         void* reserve) {
  return guarded([&] {
    require(bytes == weight_bytes(rnn->network), "the weight space that it asked for");
    const DType type = rnn->network.dtype();
    const Layout all({static_cast<int64_t>(bytes) / size_of(type)});
    Reals sums = Tensor(type, all, dweights).values();
    const Reals gradients = Tensor(type, all, reserve).values();
    std::transform(sums.begin(), sums.end(), gradients.begin(), sums.begin(), std::plus());
    Tensor(type, all, dweights).write(0, sums);
  });
}
