# Releases of cuDNN and of frameworks that are known for a failure. messages.yaml explains the keys.
# A row is an error where a text shows its symptom. With `warn`, having the release is enough for a warning.

releases:
  - code: framework-bug
    framework: PyTorch
    versions: [2.5.0, 2.7]
    op: ctc
    statuses: [EXECUTION_FAILED, CUDA_ERROR_ILLEGAL_ADDRESS]
    message: PyTorch 2.5 to 2.7 can hand length arrays in host memory to cudnnCTCLoss_v8, which reads them on the GPU. That is probably the cause.
    workarounds: ["Set `torch.backends.cudnn.enabled = False` for that call, or upgrade to PyTorch 2.8 or later."]
    cases: ctc/host-lengths
    source: https://github.com/pytorch/pytorch/issues/152421

  - code: bad-release
    framework: PyTorch
    versions: 1.8.0
    unless: {cuda: [11.0, 11]}
    statuses: NOT_INITIALIZED
    message: The pip wheel of PyTorch 1.8.0 for CUDA 10.2 fails with NOT_INITIALIZED at its first cuDNN call on some GPUs.
    workarounds: ["Install another build: 1.8.0+cu111, 1.8.1 or later, or 1.7.1."]
    source: [https://github.com/pytorch/pytorch/issues/53458, https://github.com/pytorch/pytorch/issues/53896]
    stated: false

  - code: bad-release
    severity: warning
    certain: true
    framework: PyTorch
    versions: 2.3.0
    warn: true
    line: 'cudnnexception:\s?cudnn_backend_execution_plan_descriptor'
    message: PyTorch 2.3.0 prints "Plan failed with a cudnnException" whenever one convolution engine declines. That is harmless.
    workarounds: ["Ignore it, or upgrade to PyTorch 2.3.1 or later."]
    source: [https://github.com/pytorch/pytorch/issues/121834, https://github.com/Nerogar/OneTrainer/issues/397]

  - &default_attention
    code: bad-release
    framework: PyTorch
    versions: 2.5.0
    warn: true
    line: ['no (?:valid )?execution plans', cudnn frontend error, 'cudnn sdpa backward got grad_output', 'mha_graph']
    message: PyTorch 2.5.0 sends attention to cuDNN by default, also where cuDNN has no plan for it.
    workarounds: ["Call `torch.backends.cuda.enable_cudnn_sdp(False)`, or leave 2.5.0 for 2.5.1 or later, or for 2.4.1."]
    source: [https://github.com/ostris/ai-toolkit/issues/203, https://github.com/bytedance/UNO/issues/56]
    stated: false
  - <<: *default_attention
    warn: false
    line: ~
    op: attention
    text: ['\bnans?\b']
    message: PyTorch 2.5.0 sends attention to cuDNN by default, and the gradients can then be NaN.
    source: https://github.com/huggingface/diffusers/issues/9768

  - &conv3d_bypass
    code: bad-release
    framework: PyTorch
    versions: 2.9.0
    warn: true
    text: ['conv_?3d|3-?d conv|slow_conv_dilated3d|vol2col', 'slow|(?:more|much|times the|out of|high|peak) (?:gpu )?(?:memory|vram)|memory us|\boom\b|regress']
    message: PyTorch 2.9 keeps 16-bit Conv3d away from cuDNN, to avoid a defect in 9.8 to 9.14. Its own kernel is many times slower, and needs far more memory.
    workarounds: ["With PyTorch 2.9.1, install cuDNN 9.15 or later (<install 9.15>). Otherwise use PyTorch 2.10 or later, or 2.8."]
    cases: conv/large-volume
    source: [https://github.com/pytorch/pytorch/issues/166643, https://github.com/nvidia-cosmos/cosmos-transfer2.5/pull/227]
  - {<<: *conv3d_bypass, versions: 2.9.1, unless: {cudnn: [9.15, 99]}}

  # The defect was reported in bf16, which GPUs before Ampere lack.
  - code: bad-release
    cudnn: [9.8, 9.14]
    unless: {gpus: [30, 75]}
    warn: true
    text: ['conv_?3d|3-?d conv', 'wrong|incorrect|mismatch|differ|corrupt|garbage|inaccurate|\bnans?\b']
    without: cudnn_status
    message: cuDNN 9.8 to 9.14 can give wrong values for a large 16-bit 3-D convolution.
    workarounds: ["Split a large volume along its depth, or convolve it in f32.", Use cuDNN 9.15 or later.]
    cases: conv/large-volume
    source: [https://github.com/pytorch/pytorch/issues/163539, https://github.com/pytorch/pytorch/pull/163581]

  # The reports disagree on which releases have it, so only the major version is asked for.
  - &gtx_16
    code: bad-release
    unless: {cudnn: 9}
    gpus: [75, 75]
    text: [&gtx_16_name '(?:gtx|geforce|my)[ -]?16[356]0|16[56]0 ?(?:ti|super)|\b16xx', '\bnans?\b|(?:black|green) (?:image|output)', '\bhalf\b|\bf(?:p|loat)16|\bamp\b|autocast']
    without: cudnn_status
    message: On the GTX 16 series, cuDNN 8's half-precision convolutions can give NaN for finite inputs.
    workarounds: ["Run the model in f32, without automatic mixed precision.", "Or use a build with a newer cuDNN. 8.2.2 fixed some of the cases."]
    source: [https://github.com/pytorch/pytorch/issues/58123, https://github.com/pytorch/pytorch/issues/77955, https://github.com/huggingface/diffusers/issues/1556]
    stated: false
  # Image generators use half precision without being asked. Their content filters also give black images.
  - <<: *gtx_16
    last_resort: true
    text: [*gtx_16_name, '\bblack (?:image|output|picture)|(?:image|output|picture)s? (?:is|are|comes? out) (?:\w{1,10} )?black\b', 'generat|diffusion']
    without: 'cudnn_status|nsfw|safety.checker|\bf(?:p|loat)?32|no-half|full precision'
    message: On the GTX 16 series, cuDNN 8's half-precision convolutions can give NaN, which is saved as a black image. That is probably the cause.
    source: [https://github.com/pytorch/pytorch/issues/58123, https://github.com/lucidrains/big-sleep/issues/129]

  - code: bad-release
    cudnn: [9.10.0, 9.10.1]
    warn: true
    op: attention
    message: cuDNN 9.10.0 and 9.10.1 have defects in 16-bit attention, and cudnn-frontend refuses them for it.
    workarounds: [&no_sdpa {in: PyTorch, action: "Call `torch.backends.cuda.enable_cudnn_sdp(False)`."}, &no_fused {in: TransformerEngine, action: Set NVTE_FUSED_ATTN=0.}, Use cuDNN 9.10.2 or later.]
    source: &frontend https://github.com/NVIDIA/cudnn-frontend/tree/main/include/cudnn_frontend/node

  - code: bad-release
    cudnn: 9.14.0
    op: attention
    text: [window]
    message: cuDNN 9.14.0 is wrong for a sliding window without a causal mask, past 1,024 keys.
    workarounds: [*no_sdpa, *no_fused, Use cuDNN 9.14.1 or later.]
    cases: attention/window-without-causal
    source: *frontend

  - code: bad-release
    cudnn: [9.18, 9.25]
    op: attention
    text: ['\bsinks?\b|dsink|learnable', '\bthd\b|ragged|packed|varlen', 'backward|bwd|grad']
    without: '(?:head_?dim|head size|d_v)\W{1,3}(?:64|128|256)\b'
    message: Before 9.26, cuDNN's gradient of an attention sink reads out of bounds for ragged batches, unless the values' head size is 64, 128 or 256.
    workarounds: ["Upgrade cuDNN to 9.26 or later (<install 9.26>).", {in: TransformerEngine, action: Or set NVTE_FUSED_ATTN=0.}]
    source: [https://github.com/NVIDIA/TransformerEngine/issues/3249, https://github.com/NVIDIA/TransformerEngine/pull/3470]

  # The source predates the fix. The fixed releases are those that PyTorch's MHA.cpp lets through.
  - code: bad-release
    cudnn: [9.19, 9.25.0]
    gpus: [100, 110]
    unless: {cudnn: 9.24.1}
    op: attention
    text: ['decod|single quer|one quer|\b(?:q_len|s_q|seqlen_q) ?=? ?1\b']
    without: no (?:valid )?execution plans
    message: On compute capability 10 and 11, cuDNN 9.19 to 9.25.0 has a defect in attention with a single query.
    workarounds: [*no_sdpa, *no_fused, "Use cuDNN 9.24.1, or 9.25.1 or later."]
    source: https://github.com/pytorch/pytorch/pull/194927
    stated: false

  # The report saw it in 9.19; which release brought it is not known.
  - code: bad-release
    cudnn: [9.7, 9.23.0]
    line: 'cudnn_generated_fort_native_sm120_matmul'
    text: ['illegal|misaligned|out-of-range|crash']
    message: A fused matmul kernel of cuDNN's for compute capability 12.0 sometimes reads out of bounds. cuDNN 9.23.1 fixes it.
    workarounds: ["Upgrade cuDNN to 9.23.1 or later (<install 9.23.1>)."]
    source: https://github.com/vllm-project/vllm/issues/35566
    stated: false
