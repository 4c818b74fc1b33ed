# Defects of single engines. Each GPU has its own engines, so the cases name the GPUs that they apply to.
id: conv/engine-72-nan
title: On Hopper, cuDNN 9.19's engine 72 gives NaN for finite numbers in few channels
note: 9.14.0 is right. With no guard bands round the buffers, the values are finite and wrong.
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 4, 2]
filters: 1
kernel: 2
engine: 72
pass: forward
known:
  verdict: wrong
  seen: [9.19.0]
  since: 9.15.0
  symptoms:
    - {tensor: y, kind: [value, non-finite], engines: [72]}
---
id: conv/batch-131070
title: On Hopper, the heuristic's engine takes a batch of 131,070 and then fails to run
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [131070, 1, 4, 2]
filters: 2
kernel: 1
known: {verdict: error, call: cudnnBackendExecute, status: EXECUTION_FAILED, seen: [9.19.0]}
---
id: conv/batch-131069
title: With one sample fewer, the heuristic's engine runs
tags: [boundary]
only_on: [9.0]
op: conv
shape: [131069, 1, 4, 2]
filters: 2
kernel: 1
---
id: conv/all-engines-nchw
title: On Hopper, one engine of cuDNN 9.19 for each output is wrong for eight channels in NCHW
note: They are 72 for y, and in f16 also 78 for dx and 70 for dweight. Compiling every engine takes seconds.
shows: defect
tags: [large]
only_on: [9.0]
op: conv
shape: [2, 8, 11, 9]
filters: 16
kernel: 3
padding: 1
engine: all
matrix: {dtype: [f32, f16]}
known:
  verdict: wrong
  seen: [9.19.0]
  since: 9.15.0
  symptoms:
    - {tensor: y, kind: [value, non-finite], engines: [72]}
    - {tensor: dx, kind: [value, non-finite], engines: [78]}
    - {tensor: dweight, kind: [value, non-finite], engines: [70]}
---
id: conv/engine-72-nhwc
title: Engine 72 is right for the tensors of conv/engine-72-nan in NHWC
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 4, 2]
filters: 1
kernel: 2
layout: nhwc
engine: 72
pass: forward
---
id: conv/engine-78-dx
title: On Hopper, cuDNN 9.19's engine 78 gives NaN as the gradient of few f16 channels in NCHW
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 8, 11, 9]
filters: 16
kernel: 3
padding: 1
dtype: f16
engine: 78
only: dx
known:
  verdict: wrong
  seen: [9.19.0]
  since: 9.15.0
  symptoms:
    - {tensor: dx, kind: [value, non-finite], engines: [78]}
---
id: conv/engine-70-dweight
title: On Hopper, so does engine 70 as the gradient of their weights
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 8, 11, 9]
filters: 16
kernel: 3
padding: 1
dtype: f16
engine: 70
only: dweight
known:
  verdict: wrong
  seen: [9.19.0]
  since: 9.15.0
  symptoms:
    - {tensor: dweight, kind: [value, non-finite], engines: [70]}
---
id: conv/engine-69-dweight
title: On Hopper, engine 69 gives a wrong weight gradient for a 1-D convolution of length 1
note: cuDNN takes more than ten seconds to compile this engine's kernel.
shows: defect
tags: [boundary, large]
only_on: [9.0]
op: conv
shape: [9, 33, 1]
filters: 23
kernel: 1
stride: 6
engine: 69
only: dweight
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: dweight, kind: value, error: 40, engines: [69]}
---
id: conv/engine-69-neighbour
title: The heuristic's engine is right for the convolution of conv/engine-69-dweight
tags: [boundary]
op: conv
shape: [9, 33, 1]
filters: 23
kernel: 1
stride: 6
only: dweight
---
id: conv/uneven-padding-dweight
title: The weight gradient is wrong when padding after the input adds an output position
shows: defect
tags: [boundary]
op: conv
shape: [3, 257, 3]
filters: 4
kernel: 1
stride: 3
post_padding: 1
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: dweight, kind: value, error: 20}
---
id: conv/uneven-padding-dx
title: FFT engine 50 takes more padding after the input than before it, gives a wrong dx and writes past it
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 1, 2, 1]
filters: 1
kernel: 2
post_padding: 1
engine: 50
only: dx
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: dx, kind: value, error: 2, engines: [50]}
    - {tensor: dx, kind: overrun}
---
id: conv/uneven-padding-17-dx
title: On Hopper, the heuristic's engine 76 gives a wrong dx with 17 rows of padding after the input
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 1, 2, 1]
filters: 1
kernel: [2, 3]
padding: 4
post_padding: 17
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: dx, kind: value, error: 10, engines: [76]}
---
id: conv/uneven-padding-16-dx
title: With 16 rows of padding after the input, dx is right
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 1, 2, 1]
filters: 1
kernel: [2, 3]
padding: 4
post_padding: 16
---
id: conv/engine-71-batch-65536
title: On Hopper, engine 71 takes a batch of 65,536 and then fails to run
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [65536, 1, 2]
filters: 1
kernel: 1
engine: 71
pass: forward
known: {verdict: error, call: cudnnBackendExecute, status: EXECUTION_FAILED, seen: [9.14.0, 9.19.0]}
---
id: conv/engine-71-batch-65535
title: With one sample fewer, engine 71 runs
tags: [boundary]
only_on: [9.0]
op: conv
shape: [65535, 1, 2]
filters: 1
kernel: 1
engine: 71
pass: forward
---
id: conv/engine-84-batch-65536
title: On Hopper, engine 84 takes a batch of 65,536 and then fails to run
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [65536, 3, 1]
filters: 2
kernel: 1
math: fma
engine: 84
only: dx
known: {verdict: error, call: cudnnBackendExecute, status: EXECUTION_FAILED, seen: [9.14.0, 9.19.0, 9.29.0]}
---
id: conv/engine-71-bf16
title: On Hopper, cuDNN 9.14's engine 71 fails to compile its own bf16 kernel
shows: undocumented
tags: [boundary]
only_on: [9.0]
op: conv
dtype: bf16
shape: [1, 2, 2]
filters: 1
kernel: 1
engine: 71
pass: forward
known: {verdict: error, call: cudnnBackendFinalize, status: INTERNAL_ERROR, seen: [9.14.0], fixed_in: 9.19.0}
---
id: conv/engine-71-unwritten
title: On Hopper, cuDNN 9.14's engine 71 does not write the second sample of an output of one position
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 1, 2]
filters: 2
kernel: 2
engine: 71
pass: forward
known:
  verdict: wrong
  seen: [9.14.0]
  fixed_in: 9.19.0
  symptoms:
    - {tensor: y, kind: [value, unwritten], engines: [71]}
---
id: conv/engine-71-misaligned
title: On Hopper, cuDNN 9.14's engine 71 hits a misaligned address with two groups of one channel
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 2, 1]
filters: 4
kernel: 1
groups: 2
engine: 71
pass: forward
known:
  verdict: error
  call: cudnnBackendExecute
  status: CUDA_ERROR_MISALIGNED_ADDRESS
  seen: [9.14.0]
  fixed_in: 9.19.0
---
id: conv/engine-71-gaps
title: On Hopper, engine 71 gives 0 for the second sample of an input of one position with gaps between its samples
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 1, 1, 1]
filters: 1
kernel: 1
strides: {x: [630, 126, 63, 1]}
engine: 71
pass: forward
known:
  verdict: wrong
  seen: [9.19.0, 9.29.0]
  symptoms:
    - {tensor: y, kind: [value, unwritten], engines: [71]}
---
id: conv/engine-67-misaligned
title: On Hopper, the weight gradient of a 3-D layer hits a misaligned address where x starts 12 bytes into an allocation
note: The graph declares that alignment. cuDNN 9.29's heuristic picks engine 67, and 9.19 passes.
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 4, 6, 13, 1]
filters: 4
kernel: [6, 13, 1]
layout: nhwc
offset: {x: 3}
only: dweight
known:
  verdict: error
  call: cudnnBackendExecute
  status: CUDA_ERROR_MISALIGNED_ADDRESS
  since: 9.20.0
  seen: [9.29.0]
---
id: conv/negative-overflow
title: On Hopper, an f16 image layer with its channels last gives 0 where it should overflow to minus infinity
note: An input of minus infinity gives 0 too. So a check for infinities, such as a loss scaler's, sees nothing.
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 3, 32, 32]
filters: 16
kernel: 3
layout: nhwc
dtype: f16
pass: forward
data: {x: {constant: 100}, weight: {constant: -100}}
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: y, kind: value, value: 0, engines: [47]}
---
id: conv/positive-overflow
title: With the opposite weights, that layer gives infinity
tags: [boundary]
op: conv
shape: [2, 3, 32, 32]
filters: 16
kernel: 3
layout: nhwc
dtype: f16
pass: forward
only_on: [9.0]
data: {x: {constant: 100}, weight: {constant: 100}}
---
id: conv/negative-overflow-3d
title: On Hopper, an f16 volume of four channels gives 0 in place of minus infinity with its channels first, too
shows: defect
tags: [boundary]
only_on: [9.0]
op: conv
shape: [1, 4, 2, 1, 1]
filters: 3
kernel: [2, 1, 1]
dtype: f16
pass: forward
data: {x: {constant: 1}, weight: {constant: -10000}}
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: y, kind: value, value: 0, engines: [47]}
