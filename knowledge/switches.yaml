# For each op, how each framework keeps it away from cuDNN, narrowest first.
# `set` and `python` are how `explain --rerun` tries one without editing the program. `versions` are those of the
# framework that have the switch.

attention:
  - in: PyTorch
    versions: [2.10, 99]
    action: Set TORCH_CUDNN_SDPA_DEPRIORITIZED=1 (from PyTorch 2.10 on), so that attention goes to PyTorch's other kernels first.
    set: TORCH_CUDNN_SDPA_DEPRIORITIZED=1
    source: &sdp_utils https://github.com/pytorch/pytorch/blob/main/aten/src/ATen/native/transformers/cuda/sdp_utils.cpp
  - in: PyTorch
    versions: 2.9
    action: Set TORCH_CUDNN_SDPA_PREFERRED=0 (PyTorch 2.9), so that attention goes to PyTorch's other kernels first.
    set: TORCH_CUDNN_SDPA_PREFERRED=0
    source: *sdp_utils
  - in: PyTorch
    versions: [2.3, 99]
    action: Call `torch.backends.cuda.enable_cudnn_sdp(False)` at the start. Unlike the other switches, it reaches `varlen_attn` too.
    python: module("torch.backends.cuda").enable_cudnn_sdp(False)
    source: https://github.com/pytorch/pytorch/blob/main/torch/nn/attention/varlen.py
  - in: PyTorch
    versions: [2.3, 99]
    action: >-
      Call scaled_dot_product_attention inside
      `with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):`.
    python: >-
      inside("torch.nn.functional.scaled_dot_product_attention", lambda: (a := module("torch.nn.attention")).sdpa_kernel(
      [a.SDPBackend.FLASH_ATTENTION, a.SDPBackend.EFFICIENT_ATTENTION, a.SDPBackend.MATH]))
    source: https://github.com/pytorch/pytorch/blob/main/torch/nn/attention/__init__.py
  - in: TransformerEngine
    action: Set NVTE_FUSED_ATTN=0, so that attention goes to FlashAttention or to the unfused kernels.
    set: NVTE_FUSED_ATTN=0
    source: https://github.com/NVIDIA/TransformerEngine/blob/main/docs/envvars.rst
  - in: JAX
    action: Give jax.nn.dot_product_attention `implementation="xla"`.
    python: force("jax.nn.dot_product_attention", implementation="xla")
    source: https://github.com/jax-ml/jax/blob/main/jax/_src/nn/functions.py
  - in: ONNX Runtime
    action: Set ORT_ENABLE_CUDNN_FLASH_ATTENTION=0.
    set: ORT_ENABLE_CUDNN_FLASH_ATTENTION=0
    source: https://github.com/microsoft/onnxruntime/blob/main/onnxruntime/contrib_ops/cpu/bert/attention_common.h

# Not `cudnn.flags(enabled=False)`: it reads the old TF32 setting, and raises in a program that uses `fp32_precision`.
ctc:
  - in: PyTorch
    action: Set `torch.backends.cudnn.enabled = False` before calling ctc_loss, and True after it.
    python: inside("torch.nn.functional.ctc_loss", without_cudnn)
    source: &flags https://github.com/pytorch/pytorch/blob/main/torch/backends/cudnn/__init__.py

rnn:
  - in: PyTorch
    action: Set `torch.backends.cudnn.enabled = False` before calling the RNN, and True after it.
    python: '[inside(f"torch.nn.{cell}.forward", without_cudnn) for cell in ("LSTM", "GRU", "RNN")]'
    source: *flags
  - in: TensorFlow
    action: Give the Keras layer `use_cudnn=False`.
    source: https://github.com/keras-team/keras/blob/master/keras/src/layers/rnn/gru.py

batchnorm:
  - in: PyTorch
    action: Set `torch.backends.cudnn.enabled = False` before calling the batch norm, and True after it.
    python: inside("torch.nn.functional.batch_norm", without_cudnn)
    source: *flags

grid_sample:
  - in: PyTorch
    action: Set `torch.backends.cudnn.enabled = False` before calling grid_sample, and True after it.
    python: inside("torch.nn.functional.grid_sample", without_cudnn)
    source: *flags

# A convolution's backward pass chooses its own way, so a switch round the forward call would not cover it.
conv:
  - in: PyTorch
    action: Set `torch.backends.cudnn.enabled = False` at the start. Every convolution then runs without cuDNN, and is much slower.
    python: module("torch.backends.cudnn").enabled = False
    source: *flags
  - in: ONNX Runtime
    action: Set the CUDA provider's option cudnn_conv_algo_search to HEURISTIC, or to EXHAUSTIVE if it is that already, so that other engines are chosen.
    source: https://github.com/microsoft/onnxruntime/issues/22705

graph:
  - in: JAX
    action: If the graph is a fused matmul and XLA_FLAGS raises --xla_gpu_cudnn_gemm_fusion_level, take that flag out. The default is 0.
    source: https://github.com/openxla/xla/blob/main/xla/debug_options_flags.cc
