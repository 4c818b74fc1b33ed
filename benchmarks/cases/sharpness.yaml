# The workloads of the table of sharpness in docs/reference/verdicts.md. A title names a kind of engine.
op: conv
shape: [4, 32, 12, 12]
filters: 16
kernel: 3
padding: 1
engine: all
matrix: {dtype: [f32, f16, bf16, f64], layout: [nchw, nhwc]}
---
op: conv
shape: [4, 16, 16, 16]
filters: 16
kernel: 5
padding: 2
engine: all
matrix: {dtype: [f32, f16]}
---
title: spatial
op: batchnorm
shape: [8, 32, 8, 8]
matrix: {dtype: [f32, f16, bf16, f64]}
---
title: persistent
op: batchnorm
shape: [8, 32, 8, 8]
mode: persistent
layout: nhwc
matrix: {dtype: [f32, f16]}
---
title: per_activation
op: batchnorm
shape: [64, 8, 4, 4]
mode: per_activation
---
title: sum
op: reduce
shape: [256, 4096]
axes: [1]
matrix: {dtype: [f32, f16, f64]}
---
title: norm2
op: reduce
shape: [256, 4096]
axes: [1]
function: norm2
---
title: 40 steps
op: ctc
time: 40
batch: 32
classes: 20
label_lengths: 8
matrix: {dtype: [f32, f64]}
---
title: 1,000 steps
op: ctc
time: 1000
batch: 8
classes: 10
label_lengths: 100
---
title: standard
op: rnn
time: 20
batch: 8
input_size: 32
hidden_size: 32
layers: 2
math: fma
matrix: {cell: [lstm, gru, tanh], dtype: [f32, f16, bf16, f64]}
---
title: TF32
op: rnn
time: 20
batch: 8
input_size: 32
hidden_size: 32
layers: 2
matrix: {cell: [lstm, gru, tanh]}
---
title: persistent
op: rnn
time: 20
batch: 8
input_size: 32
hidden_size: 32
algo: persist_static
math: fma
matrix: {cell: [lstm, gru], dtype: [f32, f16]}
---
title: ReLU
op: rnn
cell: relu
time: 20
batch: 8
input_size: 32
hidden_size: 32
math: fma
matrix: {dtype: [f32, f16, bf16]}
---
title: ReLU, two layers
op: rnn
cell: relu
time: 20
batch: 8
input_size: 32
hidden_size: 32
layers: 2
math: fma
matrix: {dtype: [f32, f16, bf16]}
