# What to change about each cost that `explain` finds, with the fields of switches.yaml.
# Plans for attention also get that file's switches.

new_sizes:
  - action: >-
      Round the sizes that change up to a few values, such as multiples of 64 or powers of 2, and pad or mask
      the rest. Each plan is then built once.
    source: https://docs.pytorch.org/tutorials/recipes/recipes/tuning_guide.html

autotuning:
  - in: PyTorch
    action: Set `torch.backends.cudnn.benchmark = False`.
    python: pin("torch.backends.cudnn", "benchmark", False)
    source: &benchmark https://docs.pytorch.org/docs/stable/backends.html#torch.backends.cudnn.benchmark
  - in: JAX
    action: Add --xla_gpu_autotune_level=0 to XLA_FLAGS.
    python: add_xla_flag("--xla_gpu_autotune_level=0")
    source: &xla https://github.com/openxla/xla/blob/main/xla/debug_options_flags.cc
  - &heuristic
    in: ONNX Runtime
    action: Set the CUDA provider's option cudnn_conv_algo_search to HEURISTIC.
    python: set_cuda_option("cudnn_conv_algo_search", "HEURISTIC")
    source: &ort https://onnxruntime.ai/docs/execution-providers/CUDA-ExecutionProvider.html

# The program took another engine than the first that the heuristics offer.
heuristics_passed_over:
  - *heuristic
  - in: PyTorch
    action: If the job need not repeat its bits, set `torch.backends.cudnn.deterministic = False`.
    python: pin("torch.backends.cudnn", "deterministic", False)
    source: https://docs.pytorch.org/docs/stable/notes/randomness.html
  - in: JAX
    action: If the job need not repeat its bits, take --xla_gpu_exclude_nondeterministic_ops out of XLA_FLAGS.
    source: *xla
  - action: Leave the GPU more free memory, since a framework passes over engines whose workspace does not fit.
    source: https://github.com/pytorch/pytorch/blob/main/aten/src/ATen/native/cudnn/Conv_v8.cpp

slow_engine:
  - in: PyTorch
    action: Set `torch.backends.cudnn.benchmark = True`, which times the engines once for each shape.
    python: pin("torch.backends.cudnn", "benchmark", True)
    source: *benchmark
  - in: JAX
    action: Leave --xla_gpu_autotune_level at 4, its default, so that XLA times the engines.
    python: add_xla_flag("--xla_gpu_autotune_level=4")
    source: *xla
  - in: ONNX Runtime
    action: Set the CUDA provider's option cudnn_conv_algo_search to EXHAUSTIVE, which asks cuDNN's other heuristic.
    python: set_cuda_option("cudnn_conv_algo_search", "EXHAUSTIVE")
    source: *ort

layout:
  - in: PyTorch
    action: >-
      Convert the model and its inputs with `.to(memory_format=torch.channels_last)`, or `channels_last_3d` for
      volumes.
    source: https://docs.pytorch.org/tutorials/intermediate/memory_format_tutorial.html
  - in: JAX
    action: Add --xla_gpu_force_conv_nhwc to XLA_FLAGS.
    python: add_xla_flag("--xla_gpu_force_conv_nhwc")
    source: *xla
  - in: ONNX Runtime
    action: Set the CUDA provider's option prefer_nhwc to 1.
    python: set_cuda_option("prefer_nhwc", "1")
    source: *ort

workspace:
  - in: ONNX Runtime
    action: Set the CUDA provider's option cudnn_conv_use_max_workspace to 0.
    python: set_cuda_option("cudnn_conv_use_max_workspace", "0")
    source: *ort
  - in: PyTorch
    action: >-
      Cap the job with `torch.cuda.set_per_process_memory_fraction`. PyTorch then takes the next engine if a
      workspace does not fit.
    source: https://github.com/pytorch/pytorch/blob/main/aten/src/ATen/native/cudnn/Conv_v8.cpp
  - action: Give this layer fewer samples at a time.
    source: https://github.com/pytorch/pytorch/issues/49207

plan_cache:
  - in: PyTorch
    action: Set TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT=1000, so that each thread keeps that many convolution plans.
    set: TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT=1000
    source: https://docs.pytorch.org/docs/stable/cuda_environment_variables.html
