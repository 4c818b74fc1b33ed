# Every RNN option, on small shapes.
id: rnn/cells
title: Each cell has its own kernels in each type
op: rnn
time: 7
batch: 3
input_size: 10
hidden_size: 12
matrix: {cell: [gru, lstm, tanh, relu], dtype: [f32, f16, bf16, f64]}
---
id: rnn/stacked
title: Both directions of one layer feed the next
op: rnn
time: 7
batch: 3
input_size: 10
hidden_size: 12
layers: 3
bidirectional: true
math: fma
matrix: {cell: [gru, lstm, tanh, relu]}
---
id: rnn/passes
title: The forward passes alone, with and without a reserve space
tags: [smoke]
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
layers: 2
matrix: {pass: [forward, inference]}
---
id: rnn/ragged
title: The reverse direction starts at each sequence's own end, in every layout
op: rnn
time: 7
batch: 3
input_size: 10
hidden_size: 12
bidirectional: true
lengths: [7, 4, 1]
matrix: {cell: [gru, lstm], layout: [time_major, batch_major, packed]}
---
id: rnn/unsorted
title: Padded layouts take lengths in any order
op: rnn
cell: gru
time: 7
batch: 3
input_size: 10
hidden_size: 12
layers: 2
bidirectional: true
lengths: [2, 7, 5]
matrix: {layout: [time_major, batch_major]}
---
id: rnn/bias
title: A GRU's two single-bias modes differ, since the reset gate scales one of them
op: rnn
cell: gru
time: 7
batch: 3
input_size: 10
hidden_size: 12
math: fma
matrix: {bias: [none, input, recurrent]}
---
id: rnn/lstm-bias
title: An LSTM with fewer biases has another weight layout
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
matrix: {bias: [none, input, recurrent]}
---
id: rnn/projection
title: A projection narrows both the output and the recurrent state
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
projection: 5
layers: 2
bidirectional: true
matrix: {dtype: [f32, f16]}
---
id: rnn/persistent
title: The persistent algorithms keep their weights on the chip
op: rnn
time: 20
batch: 4
input_size: 32
hidden_size: 32
math: fma
matrix: {algo: [persist_static, persist_small], cell: [gru, lstm, tanh]}
---
id: rnn/persistent-f16
title: persist_static in f16, the type it is mostly used in
op: rnn
cell: lstm
time: 20
batch: 8
input_size: 64
hidden_size: 64
algo: persist_static
dtype: f16
---
id: rnn/persist-dynamic
title: persist_dynamic compiles its kernel at run time, so it needs NVRTC
tags: [sample]
op: rnn
cell: lstm
time: 20
batch: 4
input_size: 32
hidden_size: 32
algo: persist_dynamic
math: fma
---
id: rnn/math
title: Each math type permits other roundings, on sizes that suit tensor cores
op: rnn
cell: lstm
time: 10
batch: 16
input_size: 64
hidden_size: 64
matrix: {math: [default, fma, tensor_op, allow_conversion]}
---
id: rnn/tensor-cores
title: The 16-bit types on tensor cores
op: rnn
cell: gru
time: 10
batch: 16
input_size: 64
hidden_size: 64
math: tensor_op
matrix: {dtype: [f16, bf16]}
---
id: rnn/dropout
title: Dropout acts between layers, in training only
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
layers: 2
dropout: 0.5
matrix: {pass: [backward, inference]}
---
id: rnn/dropout-deep
title: Each layer of a deep network has a dropout mask of its own
op: rnn
time: 5
batch: 3
input_size: 6
hidden_size: 10
layers: 4
bidirectional: true
dropout: 0.25
matrix: {cell: [gru, lstm, tanh, relu], bias: [double, none]}
---
id: rnn/dropout-lengths
title: Dropout with sequences of several lengths, in each layout
op: rnn
cell: gru
time: 6
batch: 3
input_size: 10
hidden_size: 16
layers: 3
lengths: [6, 4, 1]
bias: recurrent
omit: [hx, hy]
dropout: 0.3
matrix: {layout: [time_major, batch_major, packed]}
---
id: rnn/dropout-projection
title: Dropout of a clipped LSTM's projected output
op: rnn
cell: lstm
time: 5
batch: 3
input_size: 8
hidden_size: 24
projection: 16
layers: 3
bias: input
clip: [-0.5, 0.25]
dropout: 0.3
---
id: rnn/dropout-types
title: Dropout's scale in each type
op: rnn
cell: lstm
time: 5
batch: 4
input_size: 8
hidden_size: 16
layers: 2
dropout: 0.3
matrix: {dtype: [f16, bf16, f64]}
---
id: rnn/relu-at-zero
title: A ReLU whose input is exactly 0 may take either slope
op: rnn
cell: relu
time: 1
batch: 1
input_size: 1
hidden_size: 1
layers: 3
bias: none
omit: [hx]
---
id: rnn/dropout-one-layer
title: With one layer, dropout has nothing to drop
op: rnn
cell: gru
time: 7
batch: 3
input_size: 10
hidden_size: 12
dropout: 0.5
---
id: rnn/clip
title: A clip narrow enough to catch many cell states
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
clip: [-0.3, 0.4]
math: fma
matrix: {pass: [backward, inference]}
---
id: rnn/null-inputs
title: Null initial states and null state gradients mean zeros
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
omit: [hx, cx, dhy, dcy]
---
id: rnn/null-outputs
title: Null final states and state gradients are skipped
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
omit: [hy, cy, dhx, dcx]
---
id: rnn/null-hx
title: A GRU with no initial state, as most programs call it
tags: [smoke]
op: rnn
cell: gru
time: 7
batch: 3
input_size: 10
hidden_size: 12
omit: [hx, dhy]
---
id: rnn/saturated
title: Large inputs drive the gates to their ends
op: rnn
time: 7
batch: 3
input_size: 10
hidden_size: 12
math: fma
data: {x: {normal: [0, 20]}}
matrix: {cell: [gru, lstm]}
---
id: rnn/odd-sizes
title: Sizes one past a tile leave a remainder in every product
op: rnn
cell: lstm
time: 3
batch: 33
input_size: 65
hidden_size: 129
matrix: {dtype: [f32, f16]}
---
id: rnn/offset
title: Input and output that start 16 bytes into their buffers
op: rnn
cell: lstm
time: 7
batch: 3
input_size: 10
hidden_size: 12
offset: {x: 4, y: 4}
