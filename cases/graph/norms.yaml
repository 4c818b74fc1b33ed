# The normalisations, forward and backward. A backward node takes its statistics as inputs.
id: graph/layer-norm
title: Layer norm in training
op: graph
tensors:
  x: {shape: [24, 256, 1, 1], layout: nhwc}
  scale: {shape: [1, 256, 1, 1], layout: nhwc}
  bias: {shape: [1, 256, 1, 1], layout: nhwc}
nodes:
  - {op: norm, mode: layer, x: x, scale: scale, bias: bias, epsilon: 1e-5, out: y, mean: mean, inv_std: inv_std}
matrix: {dtype: [f32, f16, bf16]}
---
id: graph/layer-norm-inference
title: Layer norm that saves no statistics
op: graph
dtype: f16
tensors:
  x: {shape: [24, 256, 1, 1], layout: nhwc}
  scale: {shape: [1, 256, 1, 1], layout: nhwc}
  bias: {shape: [1, 256, 1, 1], layout: nhwc}
nodes:
  - {op: norm, mode: layer, phase: inference, x: x, scale: scale, bias: bias, epsilon: 1e-5, out: y}
---
id: graph/layer-norm-backward
title: Layer norm's three gradients
op: graph
tensors:
  x: {shape: [24, 256, 1, 1], layout: nhwc}
  dy: {shape: [24, 256, 1, 1], layout: nhwc}
  scale: {shape: [1, 256, 1, 1], layout: nhwc, dtype: f32}
  mean: [24, 1, 1, 1]
  inv_std: [24, 1, 1, 1]
nodes:
  - {op: norm_backward, mode: layer, x: x, dy: dy, scale: scale, mean: mean, inv_std: inv_std,
     out: dx, dscale: dscale, dbias: dbias}
matrix: {dtype: [f32, f16, bf16]}
---
id: graph/rms-norm
title: RMS norm in training
op: graph
tensors:
  x: {shape: [24, 256, 1, 1], layout: nhwc}
  scale: {shape: [1, 256, 1, 1], layout: nhwc}
nodes:
  - {op: norm, mode: rms, x: x, scale: scale, epsilon: 1e-5, out: y, inv_std: inv_std}
matrix: {dtype: [f32, f16, bf16]}
---
id: graph/rms-norm-backward
title: RMS norm's two gradients
op: graph
tensors:
  x: {shape: [24, 256, 1, 1], layout: nhwc}
  dy: {shape: [24, 256, 1, 1], layout: nhwc}
  scale: {shape: [1, 256, 1, 1], layout: nhwc, dtype: f32}
  inv_std: [24, 1, 1, 1]
nodes:
  - {op: norm_backward, mode: rms, x: x, dy: dy, scale: scale, inv_std: inv_std, out: dx, dscale: dscale}
matrix: {dtype: [f32, f16, bf16]}
---
id: graph/batch-norm
title: Batch norm in training, with its running statistics
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  scale: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  bias: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  running_mean: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  running_var: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
nodes:
  - {op: norm, mode: batch, x: x, scale: scale, bias: bias, epsilon: 1e-5, momentum: 0.1,
     running_mean: running_mean, running_var: running_var, out: y, mean: mean, inv_std: inv_std,
     new_running_mean: new_running_mean, new_running_var: new_running_var}
---
id: graph/batch-norm-relu
title: Batch norm in training, fused with an activation
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  scale: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  bias: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
nodes:
  - {op: norm, mode: batch, x: x, scale: scale, bias: bias, epsilon: 1e-5, out: normalised, mean: mean, inv_std: inv_std}
  - {op: relu, a: normalised, out: y}
---
id: graph/batch-norm-backward
title: Batch norm's three gradients
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  dy: {shape: [4, 32, 8, 8], layout: nhwc}
  scale: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  mean: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  inv_std: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
nodes:
  - {op: norm_backward, mode: batch, x: x, dy: dy, scale: scale, mean: mean, inv_std: inv_std,
     out: dx, dscale: dscale, dbias: dbias}
---
id: graph/instance-norm
title: Instance norm in training
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  scale: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
  bias: {shape: [1, 32, 1, 1], layout: nhwc, dtype: f32}
nodes:
  - {op: norm, mode: instance, x: x, scale: scale, bias: bias, epsilon: 1e-5, out: y, mean: mean, inv_std: inv_std}
---
id: graph/norm-engine-without-knobs
title: Engines 2 and 3, named with no knobs, turn an RMS norm down with EXECUTION_FAILED
shows: undocumented
only_on: [9.0]
op: graph
tensors: {x: [1, 1, 1, 1], scale: [1, 1, 1, 1], bias: [1, 1, 1, 1]}
nodes:
  - {op: norm, mode: rms, phase: inference, x: x, scale: scale, bias: bias, epsilon: 1e-5, out: y}
matrix: {engine: [2, 3]}
known: {verdict: error, call: cudnnBackendFinalize, status: EXECUTION_FAILED, seen: [9.14.0, 9.19.0]}
---
id: graph/batch-norm-relu-mask
title: Batch norm and ReLU keep a bit for each element that came out above its threshold
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  threshold: {shape: [4, 32, 8, 8], layout: nhwc}
  scale: {shape: [1, 32, 1, 1], dtype: f32}
  bias: {shape: [1, 32, 1, 1], dtype: f32}
  running_mean: [1, 32, 1, 1]
  running_var: [1, 32, 1, 1]
  y: {output: true}
nodes:
  - {op: norm, mode: batch, x: x, scale: scale, bias: bias, epsilon: 1e-5, momentum: 0.1, running_mean: running_mean,
     running_var: running_var, out: normal, mean: mean, inv_std: inv_std, new_running_mean: new_mean, new_running_var: new_var}
  - {op: relu, a: normal, out: y}
  - {op: cmp_gt, a: y, b: threshold, out: mask}
data: {threshold: {constant: 0}}
---
id: graph/batch-norm-masked-backward
title: A mask of packed bits stands in for ReLU's gradient before that of batch norm
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  dy: {shape: [4, 32, 8, 8], layout: nhwc}
  mask: {shape: [4, 32, 8, 8], layout: nhwc, dtype: bool}
  scale: {shape: [1, 32, 1, 1], dtype: f32}
  mean: [1, 32, 1, 1]
  inv_std: [1, 32, 1, 1]
  masked: {dtype: f16}
nodes:
  - {op: mul, a: dy, b: mask, out: masked}
  - {op: norm_backward, mode: batch, x: x, dy: masked, scale: scale, mean: mean, inv_std: inv_std, out: dx, dscale: dscale, dbias: dbias}
---
id: graph/batch-norm-recomputed-backward
title: Batch norm in inference recomputes what ReLU saw, for the gradients of both
op: graph
dtype: f16
tensors:
  x: {shape: [4, 32, 8, 8], layout: nhwc}
  dy: {shape: [4, 32, 8, 8], layout: nhwc}
  scale: {shape: [1, 32, 1, 1], dtype: f32}
  bias: {shape: [1, 32, 1, 1], dtype: f32}
  mean: [1, 32, 1, 1]
  inv_std: [1, 32, 1, 1]
  masked: {dtype: f16}
nodes:
  - {op: norm, mode: batch, phase: inference, x: x, scale: scale, bias: bias, given_mean: mean, given_inv_std: inv_std, out: normal}
  - {op: relu_backward, x: normal, dy: dy, out: masked}
  - {op: norm_backward, mode: batch, x: x, dy: masked, scale: scale, mean: mean, inv_std: inv_std, out: dx, dscale: dscale, dbias: dbias}
