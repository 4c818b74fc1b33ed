# Defects that `dnnrepro hunt` found. Which engine runs depends on the GPU, so they are outside the default run.
id: conv/engine-72-nan
title: On Hopper, engine 72 gives NaN for a small 1-D convolution of finite numbers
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
