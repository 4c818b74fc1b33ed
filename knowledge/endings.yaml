# What explain looks for in a program's error output. Words never make a blame: they choose among things that
# the watcher saw, or earn a hint. Patterns are regular expressions, matched in lower case.

# The CUDA errors that end a context, by their numbers in cuda.h, with the runtime's and the driver's words.
# `source` is kernel, hardware, or unclear where cuda.h allows either or names something else.
gpu_faults:
  - {error: 710, source: kernel, text: a device-side assert, says: device-side assert triggered|cuda_error_assert}
  - {error: 700, source: kernel, text: an illegal memory access, says: illegal memory access was|cuda_error_illegal_address}
  - {error: 714, source: kernel, text: a stack error, says: hardware stack error|cuda_error_hardware_stack}
  - {error: 715, source: kernel, text: an illegal instruction, says: illegal instruction was|cuda_error_illegal_instruction}
  - {error: 716, source: kernel, text: a misaligned address, says: "error: misaligned address|cuda_error_misaligned_address"}
  - {error: 717, source: kernel, text: an invalid address space, says: not supported on global/shared|cuda_error_invalid_address_space}
  - {error: 718, source: kernel, text: an invalid program counter, says: invalid program counter|cuda_error_invalid_pc}
  - {error: 719, source: kernel, text: a launch failure, says: unspecified launch failure|cuda_error_launch_failed}
  - {error: 721, source: kernel, text: a leak of tensor memory, says: tensor memory not completely freed|cuda_error_tensor_memory_leak}
  - {error: 702, source: kernel, text: a kernel's time limit, says: launch timed out and was|cuda_error_launch_timeout}
  - {error: 214, source: hardware, text: an uncorrectable ECC error, says: uncorrectable ecc error encountered|cuda_error_ecc_uncorrectable}
  - {error: 220, source: hardware, text: an uncorrectable NVLink error, says: uncorrectable nvlink error|cuda_error_nvlink_uncorrectable}
  - {error: 226, source: unclear, text: a contained error, says: invalid access of peer gpu memory|cuda_error_contained}
  - {error: 810, source: unclear, text: the end of its MPS client, says: mps client has been terminated|cuda_error_mps_client_terminated}
  - {error: 911, source: unclear, text: an external device's error, says: external entity outside of cuda|cuda_error_external_device}

patterns:
  # Exceptions of launchers, which only say that a process of theirs failed.
  launcher: childfailederror|calledprocesserror|processexitedexception|brokenprocesspool|workercrashederror
  cudnn: cudnn|find an engine to execute|execution plan|dnn library
  gpu: cuda|cublas|nvidia|gpu|resource_exhausted
  numbers: '\b(is)?nans?\b|\b(is)?infs?\b|finite|infinity|\boverflow(s|ed)?\b|floatingpoint|diverge'

# Files that hold cuDNN's kernels, which a program can run without any call that the watcher sees.
unwatched_files:
  # Its known functions are hooked, but each release adds more.
  - {file: /libcudnn_ext., what: "cuDNN's extension library"}
  - {file: /cudnn/_compiled_module., what: "cudnn-frontend's Python package, which has kernels of its own"}
