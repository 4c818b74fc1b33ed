# Every option of cudnnAddTensor, on small shapes.
id: add/tiny
title: A bias for each channel, as ONNX Runtime adds it after a convolution
tags: [smoke]
op: add
shape: [2, 8, 5, 5]
---
id: add/types
title: Each type and layout has its own kernel
op: add
shape: [3, 10, 7, 6]
matrix: {dtype: [f32, f16, bf16, f64], layout: [nchw, nhwc]}
---
id: add/whole-tensor
title: A residual of the same shape, with both factors
op: add
shape: [3, 5, 7, 6]
bias: [3, 5, 7, 6]
alpha: 0.75
beta: -1.5
---
id: add/volume
title: Three spatial dimensions
op: add
shape: [2, 5, 3, 4, 6]
---
id: add/overwrites
title: With a beta of 0, what the tensor held is not read
op: add
shape: [2, 8, 5, 5]
beta: 0
data: {x: {constant: .nan}}
