# Defects that `dnnrepro hunt` found. Which engine runs depends on the GPU, so they are outside the default run.
id: conv/engine-72-nan
title: On Hopper, cuDNN 9.19's engine 72 gives NaN for finite numbers in few channels
note: 9.14.0 is right. With no guard bands round the buffers, the values are finite and wrong.
shows: defect
tags: [boundary, large]
op: conv
shape: [1, 4, 2]
filters: 1
kernel: 2
engine: 72
pass: forward
known: {verdict: wrong, tensors: [y], seen: [9.19.0]}
---
id: conv/batch-131070
title: On Hopper, the heuristic's engine takes a batch of 131,070 and then fails to run
shows: defect
tags: [boundary, large]
op: conv
shape: [131070, 1, 4, 2]
filters: 2
kernel: 1
known: {verdict: error, call: cudnnBackendExecute, status: EXECUTION_FAILED, seen: [9.19.0]}
---
id: conv/batch-131069
title: With one sample fewer, the heuristic's engine runs
tags: [boundary, large]
op: conv
shape: [131069, 1, 4, 2]
filters: 2
kernel: 1
---
id: conv/all-engines-nchw
title: On Hopper, one engine of cuDNN 9.19 for each output is wrong for eight channels in NCHW
note: They are 72 for y, and in f16 also 78 for dx and 70 for dweight.
shows: defect
tags: [large]
op: conv
shape: [2, 8, 11, 9]
filters: 16
kernel: 3
padding: 1
engine: all
matrix: {dtype: [f32, f16]}
known: {verdict: wrong, tensors: [y, dx, dweight], seen: [9.19.0]}
