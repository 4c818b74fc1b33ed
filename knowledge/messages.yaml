# Error messages, and what they mean. In each section a line counts for the first row that it fits.
#
# A row fits when all that it asks for holds. Patterns are regular expressions in lower case (base/pattern.hpp).
#   line, with       one of `line` is in some line, and one of `with` in the same line
#   text, without    all of `text`, and none of `without`, are somewhere in the text
#   op, statuses     the op that failed; a part of its status
#   framework, versions, cudnn, cuda, gpus    the set-up, as in support.yaml; `unless` holds a set-up that is free of it
#   last_resort      it counts only if nothing else explains the failure
# A finding is an error unless `severity` says otherwise, and probable unless it is `certain`. `stated: false` marks a
# row that is inferred from its source. A row without a source only repeats what the message itself says.
# In a workaround, <logging> stands for the variables that make this cuDNN log its errors, and <install 9.15> for how
# to get that release or a later one, for the program's CUDA. Write it for Linux; `platforms` adapts it.

# Faults of a machine, whether `doctor` meets them itself or reads of them.
machine:
  - code: driver-mismatch
    certain: true
    line: [driver/library version mismatch, system_driver_mismatch, cudaerrorsystemdrivermismatch, unsupported display driver, 'kernel version [\d.]{3,12} does not match dso version']
    message: The driver's libraries and its kernel module are of different versions.
    workarounds:
      - Reboot, so that the module of the upgraded driver is loaded.
      - In a container, take the CUDA compat folder off the library path, so that the host's libcuda.so.1 is used. If neither helps, reinstall the driver.
    source: https://github.com/easydiffusion/easydiffusion/issues/134

  - code: driver-too-old
    line: [forward compatibility was attempted, compat_not_supported_on_device, cudaerrorcompatnotsupportedondevice]
    message: The CUDA libraries are newer than the running driver, and this GPU cannot use forward compatibility (CUDA error 804).
    workarounds:
      - If the driver was just upgraded, reboot.
      - In a container, remove the CUDA compat folder or use an image for the host's CUDA. Otherwise upgrade the driver.
    source: https://github.com/Haidra-Org/horde-worker-reGen/issues/349

  - code: no-driver
    line: [system not yet initialized, system_not_ready, cudaerrorsystemnotready]
    message: The driver is not ready (CUDA error 802). On a machine with NVSwitch, the fabric manager is probably not running.
    workarounds: ["Install nvidia-fabricmanager in exactly the driver's version, and start it: `systemctl start nvidia-fabricmanager`."]
    source: https://github.com/gpustack/gpustack/issues/1254

  - code: no-driver
    certain: true
    line: [communicate with the nvidia driver, found no nvidia driver]
    message: No NVIDIA driver is running.
    workarounds: &install_driver ["Install the NVIDIA driver and reboot. Start a container with `--gpus all`. Under WSL, install it in Windows only."]

  # A loader names the library that it was loading, whatever stopped it. So these come before the missing ones.
  - code: unloadable-library
    certain: true
    line: ['(?:winerror|error code(?: is|:)?) 1455\b', paging file is too small]
    message: Windows ran out of virtual memory while it loaded a DLL. The library that it names is not at fault.
    workarounds: ["Start fewer processes, such as data-loader workers, since each loads the CUDA libraries anew. Or enlarge the paging file."]
    source: https://github.com/thu-ml/tianshou/issues/297

  - code: unloadable-library
    line: ['(?:winerror|error code(?: is|:)?) 193\b']
    with: &cuda_libraries ['cudnn|cublas|nvrtc|cudart|zlibwapi']
    message: A DLL is damaged, or is for another processor (Windows error 193). With cuDNN 8.3 and later, that is often a 32-bit zlibwapi.dll.
    workarounds: ["Replace each zlibwapi.dll that `where zlibwapi.dll` lists with the 64-bit one. Otherwise install the library again."]
    source: [https://github.com/lightvector/KataGo/issues/828, https://github.com/PaddlePaddle/Paddle/issues/45112]
    stated: false

  - code: unloadable-library
    certain: true
    line: [file too short, invalid elf header, wrong elf class, file truncated]
    with: *cuda_libraries
    message: The library's file is damaged, or is for another processor.
    workarounds: ["Install it again. Copy it with `cp -P`, since a link that was turned into a file reads like this."]
    source: https://github.com/microsoft/CNTK/issues/2213

  - code: unloadable-library
    line: failed to map segment from shared object
    with: *cuda_libraries
    message: The library is there, but the process may not map it. Its memory is probably limited, or the folder is mounted noexec.
    workarounds: ["Raise `ulimit -v` or the job's memory, or install the library on another file system."]
    source: https://github.com/pytorch/pytorch/issues/16558

  - code: unloadable-library
    certain: true
    line: ['\bglibc(?:xx)?_[\d.]{3,10}.? not found']
    with: *cuda_libraries
    message: The library was built for a newer glibc or libstdc++ than this system has.
    workarounds: ["Use an older release of the library, or a container with a newer system."]

  - code: missing-library
    certain: true
    line: ['libcublas(?:lt)?\.so[.\d]{0,12}: cannot open shared object', cannot load symbol cublas]
    message: cuBLAS could not be loaded. A cuDNN or a framework needs the cuBLAS of the CUDA major version that it was built for.
    workarounds: ["Install that cuBLAS and add its folder to LD_LIBRARY_PATH, or install the build for the CUDA that is here."]
    source: https://github.com/terrapkg/packages/issues/11766

  - code: no-driver
    certain: true
    line: &load_failures
      - cannot open shared object
      - could not (?:load (?:dynamic )?library|locate|find|dlopen)
      - unable to load any of
      - (?:failed|unable) to (?:load|open) (?:shared )?library
      - error loading
      - (?:is|was) (?:not found|missing)
      - (?:dll|so\.\d\d?)'? (?:not found|missing)
      - cannot be loaded
      - depends on is not configured
    with: ['libcuda\.so\.1', 'nvcuda\.dll']
    message: The driver's libcuda.so.1, or nvcuda.dll, is missing.
    workarounds: *install_driver

  - code: missing-library
    certain: true
    line: 'libcuda\.so: cannot open shared object'
    message: cuDNN 8 opens the driver as libcuda.so, and that name is not on the library path. This is usual under WSL and in containers.
    workarounds:
      - Under WSL, add /usr/lib/wsl/lib to LD_LIBRARY_PATH.
      - Elsewhere, make a link named libcuda.so beside libcuda.so.1.
    source: https://github.com/facebookresearch/nougat/issues/105

  - code: driver-too-old
    certain: true
    line: [driver version is insufficient, driver on your system is too old, incompatible_cuda_driver, insufficient_driver, unsupported_ptx_version, ptx was compiled with an unsupported toolchain]
    message: The driver is too old for this build.
    workarounds: ["Upgrade the driver, or install builds for the CUDA version that nvidia-smi shows."]

  - code: no-gpu
    certain: true
    line: [error_no_device, no cuda-capable device, no cuda gpus are available]
    message: The driver offers this process no GPU.
    workarounds:
      - Check CUDA_VISIBLE_DEVICES and `nvidia-smi -L`. Start a container with `--gpus all`.
      - A GPU in MIG mode needs an instance, named by its UUID.

  - code: no-gpu
    certain: true
    line: [error_invalid_device, invalid device ordinal, and --expect-gpus is]
    message: A GPU that was asked for is not there.
    workarounds: ["Compare `nvidia-smi -L` with CUDA_VISIBLE_DEVICES. The kernel's log names a GPU that dropped out. Under MIG, a process sees one instance."]

  - code: gpu-busy
    certain: true
    line: [error_device_unavailable, busy or unavailable]
    message: The GPU accepts no further process.
    workarounds: ["Wait for the process that has it in exclusive mode (nvidia-smi lists it), or use another GPU."]

  - code: cudnn-too-old
    certain: true
    line: version_too_old
    message: This cuDNN is too old for dnnrepro to call; other programs may work with it.
    workarounds: [Name cuDNN 8.0.3 or later with --cudnn.]

  - code: mixed-libraries
    line: undefined symbol
    with: nvrtc
    message: An NVRTC older than cuDNN needs is probably first on the library path.
    workarounds: ["Take older CUDA folders off LD_LIBRARY_PATH, or install the NVRTC of the CUDA that cuDNN was built for."]

  - code: mixed-libraries
    line: [undefined symbol, with link time reference, 'version .libcu[\w.]{3,30}. not found']
    with: libcudnn
    message: cuDNN's sub-libraries, or the cuBLAS under them, probably come from different releases.
    workarounds: ["Take other cuDNN and CUDA folders off LD_LIBRARY_PATH. `dnnrepro doctor --python EXE` names the files."]

  - code: mixed-libraries
    line: &no_procedure ['error code:? 127\b', 'winerror 127\b', procedure entry point]
    with: cudnn
    text: ['paddle', '\b(?:py)?torch']
    message: PyTorch and Paddle each bring their own cuDNN DLLs, and two releases have probably met in one process (Windows error 127).
    workarounds:
      - Give both one cuDNN. Install the nvidia-cudnn package in the release that `torch.backends.cudnn.version()` names, or builds of the two that bring the same.
      - Or run them in separate processes, or use a CPU build of one.
    source: https://github.com/PaddlePaddle/PaddleOCR/issues/14904
    stated: false

  - code: mixed-libraries
    line: *no_procedure
    with: cudnn
    message: A cuDNN DLL lacks a function that another asks for (Windows error 127), so they probably come from different releases.
    workarounds: ["Keep one cuDNN on PATH: `where cudnn*.dll` lists them. PyTorch has its own in torch\\lib, and CTranslate2 one in its folder."]
    source: https://github.com/microsoft/onnxruntime/issues/18973
    stated: false

  - code: mixed-libraries
    certain: true
    line: [sublibrary_version_mismatch, status_version_mismatch]
    message: cuDNN's sub-libraries come from different releases.
    workarounds:
      - Reinstall one complete cuDNN, and take other copies off LD_LIBRARY_PATH.
      - If a wheel lacks a sub-library, the system's is loaded in its place. `dnnrepro doctor --python EXE` names the files.

  - code: missing-library
    certain: true
    line: *load_failures
    with: ['zlibwapi', 'libz\.so']
    message: cuDNN needs zlib, and could not load it.
    workarounds: ["Install zlib. On Windows, put the 64-bit zlibwapi.dll in a folder on PATH."]

  - code: missing-library
    certain: true
    line: ['libnvrtc[\w.-]{0,20}: cannot open shared object']
    message: cuDNN needs NVRTC, and could not load it.
    workarounds: ["Install the libnvrtc that the message names, or make a link of that name to the installed one, and add its folder to LD_LIBRARY_PATH."]
    source: https://github.com/3dem/model-angelo/issues/104

  - &needs_9
    code: missing-library
    certain: true
    line: *load_failures
    with: 'libcudnn[a-z_]{0,30}\.so\.9'
    message: The program needs cuDNN 9, and could not load it. Another major version cannot stand in for it.
    workarounds:
      - Install all of cuDNN 9 (<install 9>), and add its folder to LD_LIBRARY_PATH.
      - &torch_copy If the program relies on PyTorch's copy, install torch 2.4 or later; earlier wheels bring cuDNN 8.
      - &build_for_8 Or go back to a build for cuDNN 8, such as CTranslate2 4.4 or ONNX Runtime 1.18.0.
      - &no_need CTranslate2's wheels need no cuDNN from 4.6.3 on.
    source: [https://github.com/SYSTRAN/faster-whisper/issues/1080, https://github.com/microsoft/onnxruntime/issues/20049]

  - <<: *needs_9
    with: 'cudnn[a-z_ ]{0,30}64_9\.dll'
    workarounds:
      - Install all of cuDNN 9 (<install 9>), and add its folder to PATH. NVIDIA's installer puts the DLLs a level below bin, as in CUDNN\v9.7\bin\12.8.
      - *torch_copy
      - *build_for_8
      - *no_need

  - code: missing-library
    line: 'cudnn_cnn_infer64_8\.dll\. error code 126'
    message: The program needs cuDNN 8, and found its main DLL. Either cudnn_cnn_infer64_8.dll is missing, or the zlibwapi.dll that it needs from 8.3 on.
    workarounds: ["Put the 64-bit zlibwapi.dll in a folder on PATH, and all of cuDNN 8's DLLs too."]
    source: https://github.com/Softcatala/whisper-ctranslate2/issues/41

  - code: missing-library
    certain: true
    line: *load_failures
    with: ['cudnn[a-z_ ]{0,30}64_8\.dll', 'libcudnn[a-z_]{0,30}\.so\.8']
    message: The program needs cuDNN 8, and could not load it. Another major version cannot stand in for it.
    workarounds:
      - Install all of cuDNN 8 (<install 8>), and add its folder to LD_LIBRARY_PATH.
      - If the file is there, one that it needs is not; on Windows that is often zlibwapi.dll.
      - Or move to a build for cuDNN 9, such as CTranslate2 4.5 or ONNX Runtime 1.19. PyTorch brings cuDNN 9 from 2.4 on.
    source: [https://github.com/ILikeAI/AlwaysReddy/issues/40, https://github.com/microsoft/onnxruntime/issues/22491]

  - code: missing-library
    certain: true
    line: *load_failures
    with: ['cudnn64_7\.dll', 'libcudnn\.so\.7']
    message: The program needs cuDNN 7, and could not load it. Another major version cannot stand in for it.
    workarounds: ["Install cuDNN 7 for the program's CUDA, and add its folder to LD_LIBRARY_PATH."]

  - code: missing-library
    certain: true
    line: *load_failures
    with: ['lib(?:cudnn|cublas|nvrtc|cudart)(?![\w-]{0,30}/)', '(?:cudnn|cublas|nvrtc|cudart)[\w-]{0,30}\.dll']
    message: cuDNN, or a library that it needs, could not be loaded.
    workarounds: ["Install the library that the message names, in that major version, or add its folder to LD_LIBRARY_PATH."]

  - code: missing-library
    certain: true
    line: [sublibrary_loading_failed, sublibrary_unavailable, prerequisite_missing]
    message: cuDNN could not load one of its sub-libraries, or cuBLASLt, NVRTC or zlib. The file is absent, or belongs to another installation.
    workarounds:
      - If both pip and the system have a cuDNN, keep only one.
      - {in: TransformerEngine, action: "Or set CUDNN_HOME to site-packages/nvidia/cudnn, so that TransformerEngine loads the same copy as PyTorch."}
      - Otherwise reinstall one complete cuDNN with its dependencies. <logging> names the file.
    source: https://github.com/NVIDIA/Megatron-LM/issues/1882

  - code: low-memory
    certain: true
    line: [cuda out of memory, 'cuda (?:runtime )?(?:error|failure)[ (\d)]{0,6}: out of memory', error_out_of_memory, device_allocation_failed, too little free]
    message: &no_memory The GPU has too little free memory.
    workarounds: &free_memory
      - {in: JAX, action: "JAX reserves three quarters of the GPU at its start, and cuDNN needs room beside that: set XLA_PYTHON_CLIENT_PREALLOCATE=false, or lower XLA_PYTHON_CLIENT_MEM_FRACTION."}
      - {in: TensorFlow, action: "TensorFlow reserves nearly all of the GPU at its start: set TF_FORCE_GPU_ALLOW_GROWTH=true."}
      - Stop the programs that hold the memory (nvidia-smi lists them), use another GPU, or make the batch smaller.

  - code: gpu-fault
    certain: true
    line: [ecc_uncorrectable, uncorrectable ecc error encountered, fallen off the bus, gpu is lost]
    message: The GPU itself reported a fault.
    workarounds: ["Take it out of use, and look at `nvidia-smi -q -d ECC` and the kernel's log."]

  - code: gpu-too-old
    certain: true
    line: 'cudnn version \d{5} is not compatible with devices with sm < 7\.5'
    message: From 9.11 on, cuDNN needs compute capability 7.5, and PyTorch refuses it if any visible GPU is older.
    workarounds:
      - If the machine also has a newer GPU, hide the old one with CUDA_VISIBLE_DEVICES.
      - Otherwise install a cu126 wheel of PyTorch, up to 2.14, which brings cuDNN 9.10.2 or earlier.
    source: https://github.com/pytorch/pytorch/issues/162574

  - code: gpu-too-old
    line: arch_mismatch
    unless: {gpus: [30, 999]}
    text: ['(?:capability|\bcc)(?: is| of|:)? [12]\.\d\b|tesla [cm]20[5-9]\d|\bgtx? ?[45][2-9]0m?\b']
    message: No cuDNN runs on a GPU below compute capability 3.0, such as a Fermi.
    workarounds: ["Build the program without cuDNN, or use a newer GPU."]
    source: https://github.com/rbgirshick/fast-rcnn/issues/44

  - code: gpu-not-covered
    line: &no_code [no kernel image is available, no_binary_for_gpu, arch_mismatch]
    text: ['\b(?:jetson|jetpack|tegra)\b']
    message: This build has no code for the Jetson's GPU. The usual wheels for ARM are made for servers.
    workarounds: [Install the build of the framework that was made for this JetPack release.]
    source: https://github.com/wendylabsinc/WendyOS/pull/1379

  - code: gpu-not-covered
    certain: true
    line: *no_code
    message: This build has no code for the GPU, or the GPU lacks a feature that the call needs.
    workarounds: [Install a build made for the GPU's compute capability.]

# What frameworks print.
programs:
  - code: shadowed-cudnn
    last_resort: true
    line:
      - loaded runtime cudnn library
      - cudnn version (?:incompatibility|mismatch)
      - 'cudnn compiled \(\d{4,5}\) and runtime'
      - 'compiled with cudnn [\d.]{1,8}, but'
      - 'found cudnn version \d{4,5}, but jax was built against'
      - outdated cudnn installation found
      - these bindings are for cudnn
      - 'undefined symbol: cudnn'
    message: The program loads another cuDNN than the one that it was built for.
    workarounds: ["Take other cuDNN folders off LD_LIBRARY_PATH, or install the release that the message says it was compiled with."]
    source: [https://github.com/facebookresearch/Detectron/issues/574, https://github.com/PaddlePaddle/models/issues/4145]

  - code: cudnn-too-old
    line: &no_configs autotuner could not find any supported configs
    text: ['__cudnn\$conv|cudnn-conv']
    framework: TensorFlow
    versions: [2.21, 2]
    cudnn: [9.0, 9.5]
    message: The XLA in TensorFlow 2.21 finds no convolution engine in cuDNN 9.5 or earlier.
    workarounds: ["Upgrade cuDNN; 9.24 is reported to work (<install 9.24>)."]
    source: [https://github.com/aws/deep-learning-containers/pull/6417, https://github.com/calad0i/HGQ2/issues/14]
    stated: false

  - code: framework-bug
    line: 'plan index \d{1,4} is invalid'
    text: [flashinfer]
    without: 'flashinfer(?:[-_]python)?<is>(?:0\.6\.(?:1[3-9]|[2-9]\d)|0\.(?:[7-9]|\d\d)|[1-9]\.\d)'
    message: FlashInfer's autotuner probably kept the number of a cuDNN plan that the graph being run does not have.
    workarounds: ["Upgrade FlashInfer to 0.6.13 or later. A newer cuDNN alone does not help."]
    source: [https://github.com/flashinfer-ai/flashinfer/issues/3566, https://github.com/flashinfer-ai/flashinfer/pull/3449]
    stated: false

  - code: caller-error
    line: [device-side assert triggered, 'assertion .{0,60}(?:srcindex|n_classes|index out of bounds).{0,60} failed', '< n_classes.? failed']
    message: An assertion failed in one of the program's own kernels, often for an index or a label out of range. Every later cuDNN call then fails too.
    workarounds: ["Run with CUDA_LAUNCH_BLOCKING=1, or on the CPU, to find the line. Check labels against the number of classes, and indices against their tables."]

  - code: caller-error
    certain: true
    line: while checking arguments for cudnn_
    message: PyTorch refused the call before it reached cuDNN. The tensors differ in their device or type, or have the wrong shape.
    workarounds: ["Give the layer and its input the same device and type. The message names the argument."]

  - &bad_descriptor
    code: caller-error
    last_resort: true
    line: 'cudnnsetconvolution(?:nd|2d)descriptor'
    statuses: BAD_PARAM
    message: The convolution probably has a negative padding, or a stride or a dilation below 1. cuDNN refuses to describe those.
    workarounds: ["Print the layer's padding, stride and dilation."]
    source: https://github.com/JuliaGPU/CUDA.jl/issues/122

  - <<: *bad_descriptor
    code: known-limit
    line: cudnnsetrnndatadescriptor
    framework: TensorFlow
    message: A sequence in the batch is probably empty or wholly masked, which older cuDNNs refuse. Otherwise a length is past the padded one.
    workarounds: ["Leave empty sequences out of the batch, or unmask one step of each."]
    source: [https://github.com/tensorflow/tensorflow/issues/33148, https://github.com/tensorflow/tensorflow/issues/43103]

  - code: known-limit
    certain: true
    line: [mask that does not correspond to right-padded, masking is not supported for cudnn]
    message: cuDNN's RNNs take a length for each sequence, and no mask. Keras can use them only if all the padding is at the end.
    workarounds: ["Pad at the end, and leave no sequence empty. Or give the layer `use_cudnn=False`."]
    source: https://github.com/keras-team/keras/issues/8620

  - code: known-limit
    certain: true
    line: ['derivative for .?_cudnn_rnn_backward.? is not implemented', double backwards is not supported for cudnn]
    message: cuDNN's RNNs have no second derivative.
    workarounds: ["Set `torch.backends.cudnn.enabled = False` for the RNN's forward pass."]
    source: https://github.com/pytorch/pytorch/issues/5261

  - code: no-gpu
    last_resort: true
    line: 'no opkernel was registered to support op .cudnnrnn'
    text: ['registered devices: \[(?:(?:xla_)?cpu|xla_gpu|, ?){1,5}\]']
    message: The model has a cuDNN RNN, which runs only on a GPU, and TensorFlow has none. It is a CPU build, or could not load its GPU libraries.
    workarounds: ["Install a GPU build, and read the first lines that it logs. Without a GPU, use the plain LSTM or GRU layer."]
    source: https://github.com/xl-sr/CAL/issues/4

  - code: gpu-not-covered
    last_resort: true
    statuses: CUDNN
    text: ['\bzluda\b']
    message: ZLUDA runs CUDA programs on GPUs of other makers, and NVIDIA's cuDNN probably cannot run there.
    workarounds: ["Turn cuDNN off. In PyTorch, set `torch.backends.cudnn.enabled = False`, and for attention call `torch.backends.cuda.enable_cudnn_sdp(False)`."]
    source: https://github.com/vosen/ZLUDA/issues/128

  - code: build-error
    certain: true
    line: ['cudnn_convolution_(?:fwd|bwd_data|bwd_filter)_(?:prefer_fastest|specify_workspace_limit|no_workspace)', 'cudnngetconvolution(?:forward|backwarddata|backwardfilter)algorithm\b']
    with: [undefined, undeclared, not declared]
    message: The source uses the cudnnGetConvolution*Algorithm functions, which cuDNN 8 removed.
    workarounds: ["Build a newer release of the program, or port it to the functions that end in _v7. Otherwise build it with cuDNN 7."]
    source: https://github.com/AlexeyAB/darknet/issues/5905

  - code: build-error
    last_resort: true
    line: ['error\b[^\n]{0,12} (?:too (?:few|many) arguments|argument of type|cannot convert|no matching function)']
    with: ['\bcudnn(?:set|get|add|conv|batchnorm|rnn|activation|pooling)\w{3,60}', '\bcudnn\.hpp\b[^\n]{0,30}too (?:few|many) arguments']
    message: The source calls a cuDNN function with other arguments than this header has, so it was probably written for another major version.
    workarounds: ["Build it with the cuDNN major version that it was written for, or take a release of the program that was made for this one."]
    source: [https://github.com/MhLiao/TextBoxes/issues/83, https://github.com/luoyetx/mini-caffe/issues/41]

  - code: build-error
    line: ['(?:cmake|configure|build) (?:fails to|cannot|can.t|could not|does ?n.t|does not) (?:find|detect) cudnn', 'could not find cudnn: found unsuitable version .\.\.', 'cannot detect cudnn version']
    cudnn: 8
    without: 'cudnn \(missing|pip install'
    message: From cuDNN 8 on, its version is in cudnn_version.h. This build's script probably looks for it in cudnn.h.
    workarounds: ["Copy all of the cudnn*.h files, and build a newer release of the program, or have its FindCUDNN.cmake read cudnn_version.h. Then delete CMakeCache.txt."]
    source: https://github.com/opencv/opencv/issues/20766

  - code: build-error
    last_resort: true
    line: ['cudnn\w{0,20}\.h.?(?:: no such file| file not found)', 'could not find cudnn \(missing', cannot find the cudnn libraries, cannot find -lcudnn]
    message: The build does not find cuDNN's headers or its library.
    workarounds: ["Install cuDNN's development files, and give the build their folders. pip's cuDNN has headers, but no link named libcudnn.so."]

  - code: missing-library
    last_resort: true
    line: 'libcudnn_(?:ops|cnn|adv)_(?:infer|train)\.so(?!\.\d)'
    with: [load, not found, cannot, no such file]
    cudnn: 9
    message: The program asks for one of cuDNN 8's sub-libraries. cuDNN 9 has other names for them.
    workarounds: ["Install cuDNN 8, or a release of the program that was made for cuDNN 9."]
    source: https://github.com/Jittor/jittor/issues/666

  - code: known-limit
    line: ['(?:rnn backward|backward_input) can only be called in training mode']
    message: cuDNN keeps what an RNN's backward pass needs only in training mode, and the forward pass ran in evaluation mode.
    workarounds: ["Call `.train()` on the RNN before its forward pass, or set `torch.backends.cudnn.enabled = False` for that pass."]
    source: https://github.com/pytorch/pytorch/issues/5878

  - code: low-memory
    line: [nvml_success == r internal assert failed]
    message: The GPU probably ran out of memory. On a MIG instance or a Jetson, PyTorch fails while it writes that message.
    workarounds: ["Make the batch smaller, or use a larger MIG instance. If the work is small, unset expandable_segments in PYTORCH_CUDA_ALLOC_CONF."]
    source: [https://github.com/pytorch/pytorch/issues/112377, https://github.com/pytorch/pytorch/issues/185240]

  - code: low-memory
    last_resort: true
    line:
      - 'cudnn_status_success \(2 vs\. 0\)'
      - 'resource_?exhausted'
      - oom when allocating
      - (?:cudnn|cublas)_status_alloc_failed
      - ran out of memory trying to allocate
      - failed to allocate memory for requested buffer
      - outofmemoryerror
    message: *no_memory
    workarounds: *free_memory

  - code: missing-library
    last_resort: true
    line: ['loadlibrary failed with error 126', 'failed to create cudaexecutionprovider']
    with: [providers_cuda, require cudnn]
    message: ONNX Runtime could not load a library that its CUDA provider needs, most often cuDNN in the right major version.
    workarounds:
      - Install the cuDNN and CUDA that this build requires, and add their folders to LD_LIBRARY_PATH.
      - The usual builds need cuDNN 9 from 1.19 on, and cuDNN 8 up to 1.18.0. Importing torch first supplies cuDNN 9 from PyTorch 2.4 on.
    source: [https://github.com/microsoft/onnxruntime/issues/22491, https://github.com/microsoft/onnxruntime/issues/22809]

  - code: missing-library
    last_resort: true
    line: ['cannot load symbol cudnn', 'could not find cudnn\w{1,40} in cudnn dso', 'unable to load cudnn', 'cudnn (?:shared library|library|\(r\d\)) (?:is )?not found', 'cannot load cudnn shared library']
    message: The program could not load cuDNN, or one of its sub-libraries.
    workarounds:
      - Install all of the cuDNN major version that the program was built for, and add its folder to LD_LIBRARY_PATH.
      - If pip has installed it already, that folder is site-packages/nvidia/cudnn/lib.

  - code: known-limit
    line: &no_plans ['no (?:valid )?execution plans', no valid engine configs]
    gpus: [30, 75]
    text: ['attention|attn|sdpa|runtimeerror: cudnn frontend error']  # PyTorch words it so only for attention
    message: cuDNN's fused attention has engines only for compute capability 8.0 (Ampere) and later.
    workarounds: ["On this GPU, use an attention that does not go through cuDNN.", &no_sdpa {in: PyTorch, action: "Call `torch.backends.cuda.enable_cudnn_sdp(False)`."}]
    source: https://github.com/karpathy/llm.c/issues/761

  - code: known-limit
    line: *no_plans
    gpus: [107, 107]
    unless: {cudnn: [9.25, 99]}
    message: cuDNN has attention engines for compute capability 10.7 (Rubin) only from 9.25 on.
    workarounds: [*no_sdpa, &no_fused {in: TransformerEngine, action: Set NVTE_FUSED_ATTN=0.}, "Upgrade cuDNN to 9.25 or later (<install 9.25>)."]
    source: https://github.com/pytorch/pytorch/pull/192843

  - code: gpu-too-new
    line: *no_plans
    gpus: [103, 103]
    cuda: [12.0, 12.8]
    message: A build for CUDA 12.8 or earlier probably cannot compile cuDNN's attention for compute capability 10.3 (B300).
    workarounds: [*no_sdpa, *no_fused, Install a build for CUDA 13.]
    source: https://github.com/Comfy-Org/docs/pull/1491
    stated: false

  - &long_sequence
    code: known-limit
    last_resort: true
    op: rnn
    statuses: NOT_SUPPORTED
    cudnn: 9
    message: The sequence is probably too long. cuDNN 9 takes at most 65,535 time steps, whatever the message says about contiguous input.
    workarounds:
      - Feed the sequence in segments of at most 65,535 steps, and pass the state from each to the next.
      - &no_cudnn {in: PyTorch, action: "Or set `torch.backends.cudnn.enabled = False` for that call."}
    cases: rnn/time-65536
    source: https://github.com/pytorch/pytorch/issues/133751
  - {<<: *long_sequence, cudnn: ~, framework: PyTorch, versions: [2.4, 2]}

  - code: known-limit
    last_resort: true
    op: batchnorm
    statuses: NOT_SUPPORTED
    cudnn: 5
    text: ['inference|eval|test=true', '\b(?:102[5-9]|10[3-9]\d|1[1-9]\d\d|[2-9]\d{3}|\d{5,7})[,)]|batch[ _]?size\W{1,4}\d{4}']
    message: The batch is probably too large. In inference, cuDNN 5's batch norm has refused more than 1,024 samples.
    workarounds: ["Split the batch into smaller parts, or use cuDNN 6 or later."]
    source: https://github.com/pytorch/pytorch/issues/1004

  - code: known-limit
    last_resort: true
    op: batchnorm
    statuses: NOT_SUPPORTED
    text: ['batch[ _]?size|\b(?:large|larger|big|bigger|huge)\b|eval|\d{5}']
    message: The input is probably too large for cuDNN's batch norm, which takes a batch of at most 65,535 in inference, and fewer than 2^31 elements.
    workarounds: [Split the batch into smaller parts., *no_cudnn]
    cases: [batchnorm/inference-65536, batchnorm/past-2g-elements]
    source: [https://github.com/pytorch/pytorch/issues/29744, https://github.com/pytorch/pytorch/issues/3038]

  - code: known-limit
    last_resort: true
    op: grid_sample
    statuses: NOT_SUPPORTED
    message: The input is probably too large for cuDNN's grid sampler, which has refused a batch past 65,535, and more than 1,024 channels.
    workarounds: ["Split the input into parts of at most 65,535 samples and 1,024 channels.", *no_cudnn]
    cases: [grid_sample/batch-65536, grid_sample/channels-1024]
    source: [https://github.com/pytorch/pytorch/issues/88380, https://github.com/pytorch/pytorch/issues/7435]

  - code: known-limit
    last_resort: true
    line: 'cudnnsettensor(?:nd|4d)descriptor'
    with: not_supported
    message: The tensor probably has 2^31 elements or more, which cuDNN's tensor descriptors refuse.
    workarounds: [Make the batch or the image smaller.]
    source: https://github.com/microsoft/onnxruntime/issues/15715
    stated: false

  - code: low-memory
    last_resort: true
    line: 'could not create cudnn handle: cudnn_status_internal_error'
    framework: TensorFlow
    without: ['bytes free', 'insufficient driver', '\bjax', 'allow_growth']
    message: TensorFlow has probably reserved so much of the GPU that cuDNN has no room to start.
    workarounds: *free_memory
    source: [https://github.com/tensorflow/tensorflow/issues/24828, https://github.com/tensorflow/tensorflow/issues/36025]

  - code: missing-library
    last_resort: true
    line: [dnn library initialization failed, could not create cudnn handle]
    framework: JAX
    versions: [0.3, 0.4.28]
    unless: {cudnn: 8}
    text: [&plenty_free 'memory usage: \d{10,13} bytes free']
    without: insufficient driver
    message: This JAX was built for cuDNN 8, and probably finds none. Today's pip installs cuDNN 9 beside it, which cannot stand in for that.
    workarounds: ["Install cuDNN 8.9 (<install 8.9>), or upgrade JAX."]
    source: [https://github.com/jax-ml/jax/issues/22626, https://github.com/jax-ml/jax/issues/23162]
    stated: false

  - code: known-limit
    last_resort: true
    line: 'status == cudnn_status_success \([24] vs\. 0\)'
    text: ['mobilenet|depthwise|shufflenet|\bgroup: ?\d\d|grouped conv']
    message: Caffe makes cuDNN handles for each group of a convolution, and a depthwise layer's have probably used up the GPU's memory.
    workarounds: ["Give the grouped layers `engine: CAFFE`."]
    source: [https://github.com/yjxiong/caffe/issues/174, https://github.com/shicai/MobileNet-Caffe/issues/34]
    stated: false

  # The writer has made the experiment that the leads would ask for. A question or a guess is no experiment.
  - code: low-memory
    last_resort: true
    statuses: [unable to find, failed to get, EXECUTION_FAILED, INTERNAL_ERROR, NOT_INITIALIZED]
    line: '(?:^|[\n!?]|\. )(?:(?!\b(?:would|could|might|should|will|maybe|perhaps)\b|\. )[^\n!?]){0,120}?\b(?:reduc|decreas|lower|small|halv)\w{1,4} (?:the |my )?batch[^\n.]{0,40}\b(?:disappear|goes away|went away|gone|works|worked|solve[sd]|fixe[sd])(?![^\n.!]{0,80}\?)'
    without:
      - '\d{5}[^\n]{0,20}batch|batch[^\n]{0,20}\d{5}'
      - '\b(?:neither|nor|not|no|tried|whether|if only|hop\w{1,3})\b[^\n.]{0,40}\bbatch'
      - '\bbatch[^\n.]{0,60}(?:\b(?:not|no|nothing|none|nor|neither|still|but|never|same)\b|n.t\b)'
    message: A smaller batch cures it, so the GPU probably ran out of memory. cuDNN reports that under several statuses.
    workarounds: *free_memory
    source: https://github.com/ultralytics/yolov5/issues/11250

# Why a program that does not fail is slow, or takes much memory. The first row that fits is the answer.
settings:
  - code: slow-setting
    certain: true
    line: running in fallback mode\. may be extremely slow
    message: &fallback ONNX Runtime takes cuDNN's fallback engines, which can be 50 times slower. From 1.20 on, that is what cudnn_conv_algo_search=DEFAULT means.
    workarounds: &heuristic ["Set the CUDA provider's option cudnn_conv_algo_search to HEURISTIC."]
    source: &ort_default [https://github.com/microsoft/onnxruntime/issues/22705, https://github.com/PaddlePaddle/PaddleOCR/pull/17970]

  - &slow
    code: slow-setting
    last_resort: true
    text:
      - &is_slow '\bslow|\b(?<!\bno )longer\b|latency|degrad|\bregress|sluggish|\bstall|overhead|too (?:long|much time)|takes? (?:about |over |~)?\d[\d.]{0,5} ?(?:s|sec|seconds|min|minutes)\b'
      - 'conv_?algo_?search\W{1,8}(?:\w{1,30}\W{1,2})?default'
    message: *fallback
    workarounds: *heuristic
    source: *ort_default

  - <<: *slow
    framework: ONNX Runtime
    text:
      - *is_slow
      - &new_shapes '(?:dynamic|variable|varying|different|changing|new|unseen|each|every)[ -](?:[a-z]{1,10}[ -]){0,2}(?:shapes?|sizes?|lengths?|resolutions?|dimensions?)|(?:shapes?|sizes?|lengths?|resolutions?)[a-z ]{0,30}(?:change|var(?:y|ies)|differ|not come up|not seen)'
    without: 'algo_?search\W{1,8}(?:\w{1,30}\W{1,2})?heuristic'
    message: ONNX Runtime probably searches for a convolution engine at each new input shape. Its default, EXHAUSTIVE, is the slowest search.
    workarounds: ["Set the CUDA provider's option cudnn_conv_algo_search to HEURISTIC, and pad the inputs to a few shapes."]
    source: https://github.com/microsoft/onnxruntime/issues/23006

  - <<: *slow
    op: attention
    text: [*is_slow, *new_shapes, cudnn]
    without: &benchmark_on 'benchmark\W{1,5}(?:is |to |set to )?(?:true|on\b|enabled)|(?:enabl\w{1,3}|turn\w{0,3} on|with) (?:torch\.backends\.)?cudnn[._ ]benchmark\b(?!\W{1,5}(?:false|off|disabled))'
    message: cuDNN probably builds an attention plan for each new shape, which takes up to some seconds.
    workarounds:
      - Pad the batch and the lengths to a few sizes.
      - {in: PyTorch, action: "Or call `torch.backends.cuda.enable_cudnn_sdp(False)`, since PyTorch's other kernels need no plan."}
      - {in: PyTorch, versions: [2.10, 99], action: "From PyTorch 2.10 on, TORCH_CUDNN_SDPA_DEPRIORITIZED=1 does that with no edit."}
      - {in: TransformerEngine, action: Or set NVTE_FUSED_ATTN=0.}
    source: https://github.com/modelscope/FunASR/issues/3704

  - <<: *slow
    text: [*is_slow, *benchmark_on, cudnn, *new_shapes]
    message: &searches With `cudnn.benchmark`, PyTorch times cuDNN's engines at the first convolution of each new shape. That is probably where the time goes.
    workarounds: &no_benchmark ["Set `torch.backends.cudnn.benchmark = False`, or pad the inputs to a few shapes."]
    source: https://github.com/pytorch/pytorch/issues/2759

  - <<: *slow
    line: '(?:^|[\n!?]|\. )(?:(?!\b(?:would|could|might|should|will|maybe|perhaps)\b|\. )[^\n!?]){0,120}?benchmark ?= ?false[^\n.]{0,60}\b(?:solve[sd]|fixe[sd]|faster)(?![^\n.!]{0,80}\?)'
    without: ['\b(?:neither|nor|tried)\b[^\n]{0,50}benchmark ?= ?false', 'benchmark ?= ?false[^\n.]{0,60}(?:\b(?:not|no|nothing|none|nor|still|but|never)\b|n.t\b)']
    text: [*is_slow, *new_shapes]
    message: *searches
    workarounds: *no_benchmark
    source: https://github.com/pytorch/pytorch/issues/2759

  - <<: *slow
    line: running performance tests to find the best convolution algorithm
    text: ['repeat|again and again|every (?:time|image|batch)|\bslow|\bstuck|too long']
    message: MXNet times cuDNN's engines at the first convolution of each new shape. That is probably where the time goes.
    workarounds: ["Set MXNET_CUDNN_AUTOTUNE_DEFAULT=0. A layer's own `cudnn_tune` outweighs that, so set it to None in the model's symbol file."]
    source: https://github.com/deepinsight/insightface/issues/764

  - <<: *slow
    text: [*is_slow, 'deterministic\W{1,5}(?:is |to |set to )?true|use_deterministic_algorithms\(true', 'cudnn|conv']
    without: 'deterministic\W{1,5}false[^\n]{0,60}(?:still|also|same)'
    message: With determinism demanded, cuDNN may use only some of its engines. For some convolutions, such as dilated ones, those are many times slower.
    workarounds: ["Where equal bits are not needed, set `torch.backends.cudnn.deterministic = False`, and leave out `use_deterministic_algorithms`."]
    source: https://github.com/pytorch/pytorch/issues/28777

  - <<: *slow
    text: [*is_slow, *benchmark_on, cudnn, '\b(?:first|1st|initial) (?:\w{1,10} ){0,2}(?:call|iteration|step|batch|run|pass|epoch|inference|forward)|start-?up|warm-?up']
    message: *searches
    workarounds: *no_benchmark
    source: https://github.com/pytorch/pytorch/issues/2759

  - <<: *slow
    framework: PyTorch
    op: conv
    text: [*is_slow, *new_shapes]
    message: PyTorch probably has cuDNN build a convolution plan for each new shape. A shape that comes again is quick.
    workarounds: ["Pad the inputs to a few shapes, and leave `cudnn.benchmark` off."]
    source: https://github.com/pytorch/pytorch/issues/104701
    stated: false

  - <<: *slow
    line: 'trying algorithm [^\n]{1,400} is taking a while'
    text: ~
    message: XLA times cuDNN's engines for each convolution while it compiles, and one of them is very slow.
    workarounds: ["It happens once for each shape. Adding --xla_gpu_autotune_level=0 to XLA_FLAGS skips it, and may cost speed later."]
    source: [https://github.com/jax-ml/jax/issues/25461, https://github.com/tensorflow/tensorflow/issues/35621]

  - &hungry
    code: hungry-setting
    last_resort: true
    text:
      - &is_hungry '(?:more|much|times the|out of|high|huge|peak|excessive|extra|additional)[a-z ]{0,8} (?:memory|vram)|peaks? at \d|(?:memory|vram|\bram)[a-z ]{0,24} (?:spike|grow|increas|ris|jump|doubl|explod|leak|(?:very|too|so) (?:high|large|big|huge)|far more)|\boom\b'
      - *benchmark_on
      - cudnn
    message: With `cudnn.benchmark`, PyTorch tries cuDNN's engines, and the workspace of some takes gigabytes. That is probably the peak.
    workarounds: &less_workspace ["Set `torch.backends.cudnn.benchmark = False`. Or keep it, and cap the workspace with CUDNN_CONV_WSCAP_DBG."]
    source: https://github.com/huggingface/diffusers/issues/2763

  - <<: *hungry
    framework: PyTorch
    text: [*is_hungry, '\b(?:at first|first (?:iteration|step|batch|epoch)|start|beginning)', '\b(?:drops?|falls?|goes (?:back|down)|decreases?)\b']
    without: 'benchmark\W{1,5}false'
    message: A peak that passes after the first steps is probably `cudnn.benchmark`, which tries engines whose workspace takes gigabytes.
    workarounds: *less_workspace
    source: https://github.com/kazuto1011/deeplab-pytorch/issues/74

  - <<: *hungry
    framework: PyTorch
    text: [*is_hungry, *new_shapes, '\b(?:cpu|host|system) (?:memory|ram)|\bram\b|\brss\b', 'conv|cudnn']
    message: PyTorch keeps a cuDNN plan for each new shape of a convolution, up to 10,000 for each thread. They probably take this host memory.
    workarounds: ["Set TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT to a few hundred, or pad the inputs to a few shapes."]
    source: https://github.com/pytorch/pytorch/issues/104701

  - <<: *hungry
    framework: PyTorch
    op: conv
    text: ['conv\w{0,12}[^\n]{0,60}(?:(?:huge|excessive|much more|times the)[a-z ]{0,8} (?:memory|vram)|(?:memory|vram) far more)']
    message: PyTorch takes the first cuDNN engine whose workspace fits, and for some shapes that is gigabytes. That is probably the peak.
    workarounds: ["Cap the workspace with CUDNN_CONV_WSCAP_DBG, or try a newer cuDNN."]
    source: [https://github.com/pytorch/pytorch/issues/49207, https://github.com/pytorch/pytorch/issues/22741]

  - <<: *hungry
    framework: ONNX Runtime
    text: [*is_hungry, 'conv|cudnn']
    without: 'use_max_workspace\W{1,6}(?:0|false)'
    message: ONNX Runtime probably lets cuDNN's convolutions take as much workspace as they like. That is its default from 1.14 on.
    workarounds: ["Set the CUDA provider's options cudnn_conv_use_max_workspace to 0, and cudnn_conv_algo_search to HEURISTIC."]
    source: https://onnxruntime.ai/docs/execution-providers/CUDA-ExecutionProvider.html

  # For a program that chooses its own algorithm. A framework has a setting for that.
  - <<: *hungry
    text:
      - 'workspace[a-z ]{0,30} (?:(?:goes|grows|jumps) (?:up )?to|reaches|takes) [a-z ]{0,8}\d[\d.]{0,5} ?gi?b\b|(?:asks for|wants|needs|requires) (?:a workspace of \d[\d.]{0,5} ?gi?b\b|\d[\d.]{0,5} ?gi?b of workspace)'
      - 'cudnn(?:get|find)convolution'
    message: The convolution algorithm that was chosen needs a very large workspace. The fastest ones often do.
    workarounds: ["Take the fastest algorithm whose workspace is within a limit of yours. For the forward pass, IMPLICIT_GEMM needs next to none."]
    source: https://github.com/vlfeat/matconvnet/issues/213

# The same, in this machine's environment. Each `line` is matched against NAME=value.
variables:
  - &variable
    code: slow-setting
    severity: warning
    certain: true
    line: cuda_launch_blocking=1
    message: Every kernel is waited for before the next is launched.
    workarounds: ["Unset it once you have found the fault that it was set for."]

  - <<: *variable
    line: cudnn_loglevel_dbg=3
    message: cuDNN describes every call in its log, if CUDNN_LOGDEST_DBG names one. That slows a program that makes many small calls.
    workarounds: ["Unset it, or set it to 2 for errors and warnings alone."]

  - <<: *variable
    line: cuda_cache_disable=1
    message: The driver keeps no compiled kernel, so every process compiles its own again.
    workarounds: [Unset it.]

  - <<: *variable
    line: torch_cudnn_v8_api_lru_cache_limit=-\d
    message: PyTorch keeps no convolution plan, and has cuDNN build one for every call.
    workarounds: ["Set it to a positive number, or unset it."]

  - <<: *variable
    code: hungry-setting
    line: torch_cudnn_v8_api_lru_cache_limit=0(?!\d)
    message: PyTorch keeps every convolution plan, so host memory grows with each new shape.
    workarounds: ["Set it to a positive number, or unset it for the default of 10,000."]

  - <<: *variable
    code: hungry-setting
    line: cuda_module_loading=eager
    message: Every kernel of cuDNN and cuBLAS is loaded at the start, whether it is used or not. That takes GPU memory in each process.
    workarounds: ["Unset it, or set it to LAZY."]

# How a platform changes a fix. `replace` holds a word and what stands for it there. Otherwise `fix` takes the place
# of that of a finding with one of the `codes`.
platforms:
  - {platform: Windows, replace: [LD_LIBRARY_PATH, PATH]}
  - {platform: Windows, replace: [nvidia/cudnn/lib, nvidia/cudnn/bin]}

  - platform: Windows
    codes: [no-driver]
    fix: Install NVIDIA's driver for this GPU, and restart Windows.

  - platform: WSL
    codes: [no-driver, driver-mismatch, driver-too-old]
    fix: Install or upgrade the driver in Windows, and remove any that was installed inside WSL. Its libraries are in /usr/lib/wsl/lib. Then run `wsl --shutdown`.
    source: https://docs.nvidia.com/cuda/wsl-user-guide/index.html

  - platform: Jetson
    codes: [missing-library, cudnn-too-old, shadowed-cudnn, driver-too-old, no-driver]
    fix: >-
      On a Jetson, the driver, CUDA and cuDNN come with JetPack; the usual packages are for servers. Install the build
      of the framework that was made for this JetPack release: 6.1 and later have cuDNN 9, and 4.4 to 6.0 cuDNN 8. If
      JetPack's own libraries are absent, run `sudo apt install nvidia-jetpack`, or use a container made for it.
    source: https://github.com/ultralytics/ultralytics/issues/18829

# Messages that look like errors and are none. The rest of such a line is not read as a failure.
harmless:
  - &harmless
    code: harmless
    severity: info
    certain: true
    line: ['(?:plan failed with a )?cudnnexception:\s?cudnn_backend_execution_plan_descriptor[^\n]{0,80}not_supported[^\n]{0,150}conv_v8', 'plan failed with a cudnnexception:\s?cudnn_backend_execution_plan_descriptor[^\n]{0,80}not_supported']
    message: One convolution engine declined, and PyTorch went on to the next. The warning changes no result.
    workarounds: ["Ignore it, or upgrade to PyTorch 2.3.1 or later, which does not print it."]
    source: https://github.com/pytorch/pytorch/issues/121834

  - <<: *harmless
    line: ['(?:^|\n)w! ', '\bw! (?:cudnn \(|warning|error|info)']
    message: A `W!` record of cuDNN's log says that one engine declined a call. Callers try engines in turn, so that is no error.
    workarounds: ["Ignore it. A call that really failed has an `E!` record, or an exception."]
    source: ~

  - <<: *harmless
    line: 'unable to register cu(?:dnn|fft|blas) factory'
    message: TensorFlow registers its CUDA plugins twice, and says so. The GPU works all the same.
    workarounds: [Ignore it.]
    source: https://github.com/volnas10/DeepFaceLab-RTX5000/issues/2

  - <<: *harmless
    line: 'tf-trt warning: could not find tensorrt'
    message: TensorRT is not installed. TensorFlow needs it only to convert models to TensorRT.
    workarounds: [Ignore it.]
    source: ~

  - <<: *harmless
    line: applied workaround for cudnn issue
    message: cuDNN looked for libnvrtc.so under a name that is not installed, and PyTorch worked round that.
    workarounds: ["Ignore it, or make a link named libnvrtc.so to the installed libnvrtc."]
    source: https://github.com/3dem/model-angelo/issues/104

  - <<: *harmless
    certain: false
    line: none of the algorithms provided by cudnn (?:frontend )?heuristics worked
    message: XLA goes on to cuDNN's fallback engines. This line alone is no failure.
    workarounds: ["Ignore it, unless an error follows or the step is slow."]
    source: https://github.com/jax-ml/jax/issues/13612

  - <<: *harmless
    certain: false
    line: 'tensorrt (?:was|is) linked (?:against|to) cudnn (\d)\.[\d.]{1,8} but (?:loaded )?cudnn \1\.'
    message: TensorRT has loaded another release of the cuDNN major version that it was built with. This line alone is no failure.
    workarounds: ["Ignore it. If an error follows, install the release that it names first. If that is installed, the other came with a framework in the same process."]
    source: [https://github.com/NVIDIA/TensorRT/issues/3534, https://github.com/pytorch/TensorRT/issues/2028]

  - <<: *harmless
    line: rnn module weights are not part of single contiguous chunk
    message: PyTorch copies the RNN's weights into one block at each call. That costs memory and time, and changes no result.
    workarounds: ["Call `.flatten_parameters()` on the RNN at the start of `forward`."]
    source: ~

  - <<: *harmless
    line: 'will not use cudnn kernels? since it doesn.t meet'
    message: The layer has a setting that cuDNN's RNNs lack, so Keras runs a slower kernel. The results are right.
    workarounds: ["For cuDNN's speed, keep the default activations, `recurrent_dropout=0`, `unroll=False` and `use_bias=True`."]
    source: ~

# Messages with several causes. They blame nothing, and are shown only when the failure stays unexplained.
leads:
  - line: [unable to find a valid cudnn algorithm, unable to find an engine, no valid convolution algorithms]
    message: PyTorch says this when every engine failed, often for lack of memory, and otherwise for a build or a cuDNN that does not suit the GPU.
    workarounds: ["Try a much smaller batch, and then an empty LD_LIBRARY_PATH."]
    source: [https://github.com/zcablii/LSKNet/issues/67, https://github.com/gistvision/e2sri/issues/13]

  - line: ['failed to find any (?:forward|backward)[a-z ]{0,10} convolution algorithm', 'cudnn isn.t found (?:fwd|bwd)']
    message: MXNet and Darknet say this when no engine is left, most often for lack of memory.
    workarounds: [Try a much smaller batch.]
    source: [https://github.com/apache/mxnet/issues/11176, https://github.com/AlexeyAB/darknet/issues/7660]

  - op: conv
    statuses: NOT_SUPPORTED
    message: An input or output of 2^31 elements or more is refused by older cuDNNs, whatever the message says about contiguous input.
    workarounds: [Try a much smaller batch.]
    source: https://github.com/pytorch/pytorch/issues/22496

  - line: if you passed in a non-contiguous input
    message: PyTorch adds its hint about contiguous input to every such refusal. The cause can be the strides, as after `permute`, or a size past a limit.
    workarounds: ["Try `.contiguous()` on the op's input, and then a much smaller batch."]
    source: https://github.com/loeweX/Greedy_InfoMax/issues/3

  - line: ['segmentation fault|sigsegv']
    framework: PyTorch
    op: conv
    message: A crash in the first convolution can come from another cuDNN or CUDA on the library path, mixed with the wheel's own.
    workarounds: [Try an empty LD_LIBRARY_PATH.]
    source: https://github.com/pytorch/pytorch/issues/121222

  - line: ['cudnn64_8\.dll']
    text: ['exception|crash|异常']
    message: On Windows, cuDNN 8.3 and later end the program if they cannot load zlibwapi.dll.
    workarounds: ["See whether `where zlibwapi.dll` finds one."]
    source: https://github.com/PaddlePaddle/FastDeploy/issues/362

  - text: ['faster[ _-]whisper|whisperx|ctranslate2', '\b(?:crash|dies\b|died\b|abort|restarts)']
    without: 'cudnn_status|traceback \('
    message: cuDNN ends the process if it cannot load a sub-library, and a notebook hides its message. CTranslate2 4.5 to 4.6.2 needs cuDNN 9, and earlier releases cuDNN 8.
    workarounds: ["Run it in a terminal to see the message. Try CTranslate2 4.6.3 or later, whose wheels need no cuDNN, or 4.4.0 with cuDNN 8."]
    source: https://github.com/SYSTRAN/faster-whisper/issues/1216

  - line: ['cuda unknown error', 'cuinit: cuda_error_unknown']
    message: CUDA cannot start when the nvidia_uvm module is in a bad state, as after a suspend, or when /dev/nvidia-uvm is missing.
    workarounds: ["Stop the programs that use the GPU and reload that module, or reboot."]
    source: [https://github.com/pytorch/pytorch/issues/88639, https://github.com/pytorch/pytorch/issues/49081]

  - line: *no_configs
    message: XLA says this when every cuDNN engine failed or was refused. A cuDNN that is much older than the framework does that, and so does a lack of memory.
    workarounds: ["Upgrade cuDNN, and try a much smaller batch."]
    source: https://github.com/aws/deep-learning-containers/pull/6417

  - line: [failed to get convolution algorithm, 'failed to call (?:then|do)rnn', 'cudnn [a-z ]{0,25}launch failure', fail to find the dnn implementation]
    message: TensorFlow says this when cuDNN had no memory left, or is not the version that it was built for. The lines before it tell which.
    workarounds: ["Try TF_FORCE_GPU_ALLOW_GROWTH=true, and then the CUDA and cuDNN that this TensorFlow release was tested with."]
    source: https://github.com/tensorflow/tensorflow/issues/25160

  - line: dnn library is not found
    message: TensorFlow says this whenever cuDNN did not start, often because it is older than the one that TensorFlow was built with. The process's log tells why; a notebook hides it.
    workarounds: ["Install the cuDNN that the log says TensorFlow was compiled with, or go back to the TensorFlow that worked."]
    source: https://github.com/googlecolab/colabtools/issues/3012

  - line: [dnn library initialization failed, could not create cudnn handle]
    text: [*plenty_free]
    message: At least 1 GB was free, which is usually enough for cuDNN to start. More likely, the cuDNN or CUDA libraries that were found do not suit this build or the driver.
    workarounds: ["Try the framework's own CUDA wheels with an empty LD_LIBRARY_PATH, or install the cuDNN that it was built for."]
    source: [https://github.com/jax-ml/jax/issues/25658, https://github.com/jax-ml/jax/issues/22626]

  - line: [failed to determine best cudnn convolution algorithm, dnn library initialization failed, could not create cudnn handle]
    message: XLA says this when its preallocation leaves cuDNN no memory, or when it finds the wrong cuDNN or CUDA libraries.
    workarounds: ["Try XLA_PYTHON_CLIENT_PREALLOCATE=false (TensorFlow: TF_FORCE_GPU_ALLOW_GROWTH=true), and then the framework's own CUDA wheels with an empty LD_LIBRARY_PATH."]
    source: [https://github.com/jax-ml/jax/issues/8746, https://github.com/jax-ml/jax/issues/25658]

  - &old_build
    statuses: [EXECUTION_FAILED, MAPPING_ERROR]
    cuda: [7.0, 9]
    unless: {gpus: [30, 72]}
    message: A build for CUDA 9 or earlier fails so on Turing (RTX 20, GTX 16, T4) and later GPUs.
    workarounds: ["If the GPU is one of those, install a build for a CUDA that covers it."]
    source: https://github.com/ChenRocks/fast_abs_rl/issues/36
  - <<: *old_build
    cuda: 10
    unless: {gpus: [30, 75]}
    message: A build for CUDA 10 fails so on Ampere (RTX 30, A100) and later GPUs.
    source: https://github.com/zzhang1987/Factor-Graph-Neural-Network/issues/4

  - line: 'status == cudnn_status_success \(4 vs\. 0\)'
    message: Caffe says this when the GPU has no memory left for a layer's cuDNN handles, of which each group of a convolution gets its own.
    workarounds: ["Try a smaller batch, and `engine: CAFFE` in grouped layers."]
    source: https://github.com/shicai/MobileNet-Caffe/issues/34

  - statuses: NOT_INITIALIZED
    message: cuDNN could not start. It says this when the GPU has no memory left, or the build does not suit the GPU or the driver.
    workarounds: [Look at nvidia-smi while the program starts.]
    source: https://github.com/haotian-liu/LLaVA/issues/392

  - line: *no_plans
    message: No engine took the graph. Attention needs compute capability 8.0, a 16-bit or 8-bit type, a head size that is a multiple of 8, and a working NVRTC.
    workarounds: [*no_sdpa, *no_fused, Try a newer cuDNN.]
    source: https://github.com/NVIDIA/cudnn-frontend/pull/145

  - statuses: [EXECUTION_FAILED, INTERNAL_ERROR, ILLEGAL_ADDRESS, MAPPING_ERROR]
    line: ['\b(?:[2-9]|16|two|four|eight|multi|multiple|several)[ x-]{1,3}(?:\w{1,8} ){0,3}(?:gpus?|cards)\b|dataparallel']
    message: With several GPUs, one faulty card can cause this.
    workarounds: ["Test each GPU alone: `dnnrepro run --gpu N`."]
    source: https://github.com/ajabri/videowalk/issues/26

  - statuses: [EXECUTION_FAILED, INTERNAL_ERROR, ILLEGAL_ADDRESS, MAPPING_ERROR]
    message: A fault in an earlier kernel often comes out at the next cuDNN call.
    workarounds: [CUDA_LAUNCH_BLOCKING=1 moves the error to where it happened.]

  - statuses: [EXECUTION_FAILED, INTERNAL_ERROR]
    without: *plenty_free
    message: A lack of memory can also come out under this status.
    workarounds: [Look at nvidia-smi while the program runs.]
    source: [https://github.com/msracver/Deep-Image-Analogy/issues/3, https://github.com/marqo-ai/marqo/issues/101]

  - op: attention
    text: ['\bnans?\b', 'grad|backward|\bdq\b']
    message: cuDNN's attention has a known NaN in `dq` when the keys' length is 64 past a multiple of 128 (case attention/nan-dq).
    workarounds: [Compare the lengths., *no_sdpa, *no_fused]
    source: https://github.com/pytorch/pytorch/issues/196678

  - framework: PyTorch
    op: conv
    text: [*is_slow]
    message: The engine that cuDNN offers first can be many times slower than its best.
    workarounds: ["If the shapes are fixed, try `torch.backends.cudnn.benchmark = True`. In 16-bit types, try the channels-last layout."]
    source: [https://github.com/pytorch/pytorch/issues/146096, https://github.com/pytorch/pytorch/issues/81940]

  - framework: PyTorch
    op: conv
    text: [*is_hungry]
    message: PyTorch takes the first engine whose workspace fits, and that can be gigabytes.
    workarounds: ["Try a cap, with CUDNN_CONV_WSCAP_DBG."]
    source: https://github.com/pytorch/pytorch/issues/49207

  - framework: PyTorch
    text: [*is_slow]
    message: If the program sets `cudnn.benchmark`, each new shape of a convolution starts a search.
    workarounds: ["If the shapes vary, try `torch.backends.cudnn.benchmark = False`."]
    source: https://github.com/ayumiymk/aster.pytorch/issues/34

  - framework: TensorFlow
    text: [*is_hungry]
    message: TensorFlow tries cuDNN's engines, and keeps the memory of their workspace. That can be gigabytes, and differs from one release to the next.
    workarounds: ["With TF_FORCE_GPU_ALLOW_GROWTH=true, try TF_CUDNN_USE_AUTOTUNE=0 or TF_CUDNN_WORKSPACE_LIMIT_IN_MB=1024."]
    source: [https://github.com/tensorflow/tensorflow/issues/26218, https://github.com/fizyr/keras-retinanet/issues/1048]

  - framework: TensorFlow
    text: [*is_slow, *new_shapes]
    message: TensorFlow times cuDNN's engines at the first convolution of each new shape.
    workarounds: ["Try TF_CUDNN_USE_AUTOTUNE=0, or pad the inputs to a few shapes."]
    source: https://github.com/tensorflow/tensorflow/issues/5048
