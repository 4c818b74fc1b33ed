#include "model/plan/plan.hpp"
#include "ops/rnn/rnn.hpp"

namespace dnnrepro {

namespace {

class RnnCalls {
 public:
  RnnCalls(const Case& c, Plan& plan) : case_(c), plan_(plan), s_(c) {}

  void run() {
    const auto mode =
        case_.is("pass", "inference") ? NAMED(CUDNN_FWD_MODE_INFERENCE) : NAMED(CUDNN_FWD_MODE_TRAINING);
    const auto bytes = plan_.variable<size_t>("workspace_bytes");
    const auto reserve_bytes = plan_.variable<size_t>("reserve_bytes");
    plan_.setup(CUDNN(cudnnGetRNNWeightSpaceSize)(handle_, rnn_, weight_bytes_.address()));
    plan_.setup(CUDNN(cudnnGetRNNTempSpaceSizes)(handle_, rnn_, mode, x_desc_, bytes.address(),
                                                 reserve_bytes.address()));
    const auto workspace = plan_.buffer("workspace", Allocate::Content::scratch, bytes);
    const auto reserve = plan_.buffer("reserve", Allocate::Content::scratch, reserve_bytes);
    const auto weights = plan_.buffer("weights", Allocate::Content::assembled, weight_bytes_);
    plan_.comment("cuDNN says where each gate's weights go.");
    move_weights(weights, "");

    const auto lengths = only_before({8, 9, 1}, Arg<const int*>(Operand(device_lengths())));
    const auto [x, hx, cx, y, hy, cy] = plan_.tensors_named("x", "hx", "cx", "y", "hy", "cy");
    plan_.compute(Phase::forward, CUDNN(cudnnRNNForward)(handle_, rnn_, mode, lengths, x_desc_, x, y_desc_, y,
                                                         h_desc_, hx, hy, c_desc_, cx, cy, weight_bytes_,
                                                         weights, bytes, workspace, reserve_bytes, reserve));
    if (!s_.backward) return;

    const auto [dy, dhy, dcy, dx, dhx, dcx] = plan_.tensors_named("dy", "dhy", "dcy", "dx", "dhx", "dcx");
    const auto dweights = plan_.buffer("dweights", Allocate::Content::zeros, weight_bytes_);
    plan_.compute(Phase::backward,
                  CUDNN(cudnnRNNBackwardData_v8)(handle_, rnn_, lengths, y_desc_, y, dy, x_desc_, dx, h_desc_,
                                                 hx, dhy, dhx, c_desc_, cx, dcy, dcx, weight_bytes_, weights,
                                                 bytes, workspace, reserve_bytes, reserve));
    plan_.compute(Phase::backward,
                  CUDNN(cudnnRNNBackwardWeights_v8)(handle_, rnn_, NAMED(CUDNN_WGRAD_MODE_ADD), lengths,
                                                    x_desc_, x, h_desc_, hx, y_desc_, y, weight_bytes_,
                                                    dweights, bytes, workspace, reserve_bytes, reserve));
    move_weights(dweights, "d");
  }

 private:
  Arg<cudnnDropoutDescriptor_t> describe_dropout() {
    const auto dropout = plan_.descriptor("dropout", DESCRIPTOR(Dropout));
    if (case_.real("dropout") == 0) {
      plan_.setup(CUDNN(cudnnSetDropoutDescriptor)(dropout, handle_, 0, nullptr, 0, 0));
      return dropout;
    }
    const auto bytes = plan_.variable<size_t>("state_bytes");
    plan_.setup(CUDNN(cudnnDropoutGetStatesSize)(handle_, bytes.address()));
    const auto states = plan_.buffer("dropout_states", Allocate::Content::scratch, bytes);
    plan_.setup(CUDNN(cudnnSetDropoutDescriptor)(dropout, handle_, case_.real("dropout"), states, bytes,
                                                 case_.seed()));
    return dropout;
  }

  Arg<cudnnRNNDescriptor_t> describe_network() {
    const auto algo = constant_for(kRnnAlgorithms, case_.word("algo"));
    const auto cell = constant_for(kRnnCells, case_.word("cell"));
    const auto bias = constant_for(kRnnBiases, case_.word("bias"));
    const auto math = constant_for(kRnnMathTypes, case_.word("math"));
    const auto dropout = describe_dropout();
    const auto rnn = plan_.descriptor("rnn", DESCRIPTOR(RNN));
    plan_.setup(CUDNN(cudnnSetRNNDescriptor_v8)(
        rnn, algo, cell, bias, s_.directions == 2 ? NAMED(CUDNN_BIDIRECTIONAL) : NAMED(CUDNN_UNIDIRECTIONAL),
        NAMED(CUDNN_LINEAR_INPUT), data_type(type_), data_type(accumulator_of(type_)), math, s_.input_size,
        s_.hidden, s_.output, s_.layers, dropout,
        case_.is("layout", "packed") ? Arg<uint32_t>(NAMED(CUDNN_RNN_PADDED_IO_DISABLED))
                                     : Arg<uint32_t>(NAMED(CUDNN_RNN_PADDED_IO_ENABLED))));
    if (const Reals clip = case_.reals("clip"); !clip.empty()) {
      plan_.setup(CUDNN(cudnnRNNSetClip_v8)(rnn, NAMED(CUDNN_RNN_CLIP_MINMAX), NAMED(CUDNN_PROPAGATE_NAN),
                                            clip[0], clip[1]));
    }
    if (case_.is("algo", "persist_dynamic")) plan_.setup(CUDNN(cudnnBuildRNNDynamic)(handle_, rnn, s_.batch));
    return rnn;
  }

  Arg<cudnnRNNDataDescriptor_t> describe_sequence(const std::string& name, int64_t width) {
    const auto layout = constant_for(kRnnLayouts, case_.word("layout"));
    const bool padded = case_.params.contains("lengths") && !case_.is("layout", "packed");
    const auto fill = padded ? plan_.scalar("padding", DType::f64, 0) : nullptr;  // zero in every type
    const auto sequence = plan_.descriptor(name, DESCRIPTOR(RNNData));
    plan_.setup(CUDNN(cudnnSetRNNDataDescriptor)(sequence, data_type(type_), layout, s_.time, s_.batch, width,
                                                 lengths_, fill));
    return sequence;
  }

  Arg<cudnnTensorDescriptor_t> describe_state(const std::string& name, int64_t width) {
    const Ints dims{s_.runs(), s_.batch, width};
    return plan_.tensor_descriptor(name, type_, dims, dense_strides(dims));
  }

  Arg<void*> device_lengths() {
    auto lengths = plan_.buffer("lengths", Allocate::Content::assembled, s_.batch * size_of(DType::i32));
    plan_.copy(lengths, lengths_, s_.batch * size_of(DType::i32));
    lengths.text = "(int *)" + lengths.text;
    return lengths;
  }

  // Into the weight space, or (for gradients, whose names start with "d") out of it.
  void move_weights(const Arg<void*>& space, const std::string& prefix) {
    for (int64_t run = 0; run < s_.runs(); ++run) {
      const auto name = [&](const char* kind) { return prefix + kind + s_.suffix(run); };
      move_gates(space, run, 0, s_.gates, name("weight_ih"), name("bias_ih"));
      move_gates(space, run, s_.gates, s_.gates, name("weight_hh"), name("bias_hh"));
      if (s_.projects()) move_gates(space, run, 2 * s_.gates, 1, name("weight_hr"), "");
    }
  }

  void move_gates(const Arg<void*>& space, int64_t run, int64_t first_id, int64_t gates,
                  const std::string& weight, const std::string& bias) {
    plan_.tensors_named(weight, bias);
    plan_.repeat("gate", gates, [&](const Counter& gate) {
      plan_.setup(CUDNN(cudnnGetRNNWeightParams)(handle_, rnn_, run, weight_bytes_, space, first_id + gate,
                                                 matrix_desc_, matrix_.address(), bias_desc_,
                                                 bias_.address()));
      for (const auto& [name, place] : {std::pair(weight, matrix_), std::pair(bias, bias_)}) {
        const TensorSpec* spec = find_tensor(plan_.tensors(), name);
        if (spec == nullptr) continue;
        const Arg<void*> piece = plan_.piece(name, gate, spec->layout.count() / gates);
        const Arg<void*> address = place;
        plan_.copy(spec->is_input() ? address : piece, spec->is_input() ? piece : address,
                   spec->bytes() / gates);
      }
    });
  }

  const Case& case_;
  Plan& plan_;
  RnnShape s_;
  DType type_ = case_.dtype();
  Arg<cudnnHandle_t> handle_ = plan_.handle();
  Arg<const int*> lengths_ = plan_.list<int>(case_.integers("lengths", s_.batch));
  Arg<cudnnRNNDescriptor_t> rnn_ = describe_network();
  Arg<cudnnRNNDataDescriptor_t> x_desc_ = describe_sequence("x_desc", s_.input_size);
  Arg<cudnnRNNDataDescriptor_t> y_desc_ = describe_sequence("y_desc", s_.directions* s_.output);
  Arg<cudnnTensorDescriptor_t> h_desc_ = describe_state("h_desc", s_.output);
  Arg<cudnnTensorDescriptor_t> c_desc_ = s_.projects() ? describe_state("c_desc", s_.hidden) : h_desc_;
  Arg<cudnnTensorDescriptor_t> matrix_desc_ = plan_.descriptor("matrix_desc", DESCRIPTOR(Tensor));
  Arg<cudnnTensorDescriptor_t> bias_desc_ = plan_.descriptor("bias_desc", DESCRIPTOR(Tensor));
  Var<size_t> weight_bytes_ = plan_.variable<size_t>("weight_bytes");
  Var<void*> matrix_ = plan_.variable<void*>("matrix");
  Var<void*> bias_ = plan_.variable<void*>("bias");
};

}  // namespace

void RnnOp::plan(const Case& c, Plan& plan) const { RnnCalls(c, plan).run(); }

}  // namespace dnnrepro
