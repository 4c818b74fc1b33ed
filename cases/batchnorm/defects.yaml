# Defects that `dnnrepro hunt` found, each with a neighbour that passes.
id: batchnorm/misaligned-halves
title: A 16-bit output that is aligned only to its element kills the context, and is not refused
shows: defect
tags: [boundary]
op: batchnorm
shape: [1, 1, 2]
dtype: f16
offset: {y: 1}
known: {verdict: error, status: CUDA_ERROR_MISALIGNED_ADDRESS, seen: [9.14.0, 9.19.0]}
---
id: batchnorm/aligned-halves
title: Two elements into its buffer, the same output is right
tags: [boundary]
op: batchnorm
shape: [1, 1, 2]
dtype: f16
offset: {y: 2}
---
id: batchnorm/misaligned-statistics
title: In persistent mode, so does a running mean that is aligned only to its element
note: Outside the default run only because each such failure costs a new context.
shows: defect
tags: [boundary, large]
op: batchnorm
shape: [1, 4]
mode: persistent
pass: forward
offset: {running_mean: 3}
known: {verdict: error, status: CUDA_ERROR_MISALIGNED_ADDRESS, seen: [9.14.0, 9.19.0]}
---
id: batchnorm/misaligned-plain
title: The calls without a workspace meet a misaligned 16-bit input no better
note: Outside the default run only because each such failure costs a new context.
shows: defect
tags: [boundary, large]
op: batchnorm
shape: [1, 1, 2]
api: plain
dtype: f16
offset: {x: 1}
known: {verdict: error, status: CUDA_ERROR_MISALIGNED_ADDRESS, seen: [9.14.0, 9.19.0]}
