# Every batch-norm option, on small shapes.
id: batchnorm/types
title: Each type has its own training kernels in each layout
op: batchnorm
shape: [4, 6, 5, 7]
matrix: {dtype: [f32, f16, bf16, f64], layout: [nchw, nhwc]}
---
id: batchnorm/inference
title: Inference uses the running statistics, in each type
op: batchnorm
shape: [4, 6, 5, 7]
pass: inference
matrix: {dtype: [f32, f16, bf16, f64]}
---
id: batchnorm/inference-nhwc
title: Inference with the channels last
tags: [smoke]
op: batchnorm
shape: [4, 6, 5, 7]
pass: inference
layout: nhwc
---
id: batchnorm/per-activation
title: Statistics for each position, in every pass
op: batchnorm
shape: [4, 6, 5, 7]
mode: per_activation
matrix: {pass: [backward, forward, inference]}
---
id: batchnorm/persistent
title: The persistent mode takes other kernels, some with integer atomics
op: batchnorm
shape: [8, 16, 6, 6]
mode: persistent
matrix: {dtype: [f32, f16], layout: [nchw, nhwc]}
---
id: batchnorm/plain
title: The calls without a workspace, in every mode
op: batchnorm
shape: [4, 6, 5, 7]
api: plain
matrix: {mode: [spatial, per_activation, persistent]}
---
id: batchnorm/fused
title: A ReLU, and a sum before it, in the same call
op: batchnorm
shape: [8, 16, 6, 6]
dtype: f16
layout: nhwc
mode: persistent
matrix: {fuse: [relu, add_relu], pass: [backward, forward]}
---
id: batchnorm/volume
title: Five dimensions, in both layouts
op: batchnorm
shape: [2, 5, 3, 4, 6]
matrix: {layout: [nchw, nhwc]}
---
id: batchnorm/momentum
title: At its ends, momentum keeps or replaces the running statistics
op: batchnorm
shape: [4, 6, 5, 7]
pass: forward
matrix: {momentum: [0, 1]}
---
id: batchnorm/large-epsilon
title: An epsilon as large as the variance shows where it is added
op: batchnorm
shape: [4, 6, 5, 7]
epsilon: 1
---
id: batchnorm/offset
title: Activations that start one element into their buffers
op: batchnorm
shape: [8, 16, 6, 6]
offset: {x: 1, y: 1, dy: 1, dx: 1}
