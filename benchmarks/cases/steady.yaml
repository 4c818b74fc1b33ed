# Cases to compare with themselves. The long ones keep the GPU busy for over 150 us on little data, so that
# they are quick to check. The batches of the long batch norms are multiples of ten.
{id: long/batchnorm-forward, op: batchnorm, shape: [60, 2, 112, 112], pass: forward}
---
{id: long/batchnorm-backward, op: batchnorm, shape: [50, 2, 112, 112]}
---
{id: long/batchnorm-f16, op: batchnorm, shape: [50, 3, 112, 112], dtype: f16}
---
{id: long/ctc, op: ctc, time: 600, batch: 8, classes: 30, label_lengths: 40}
---
{id: long/ctc-device, op: ctc, time: 600, batch: 8, classes: 30, label_lengths: 40, api: device}
---
{id: short/batchnorm, op: batchnorm, shape: [8, 32, 28, 28]}
---
{id: short/batchnorm-inference, op: batchnorm, shape: [8, 32, 28, 28], pass: inference}
---
{id: short/batchnorm-nhwc, op: batchnorm, shape: [8, 32, 28, 28], layout: nhwc, dtype: f16}
---
{id: short/batchnorm-per-activation, op: batchnorm, shape: [64, 512], mode: per_activation}
---
{id: short/ctc, op: ctc, time: 40, batch: 16, classes: 30, label_lengths: 10}
---
{id: short/sum, op: reduce, shape: [1048576], axes: [0]}
---
{id: short/mean, op: reduce, shape: [16, 128, 256], axes: [1], function: mean}
---
{id: short/max, op: reduce, shape: [512, 1024], axes: [1], function: max, indices: true}
---
{id: short/norm2, op: reduce, shape: [512, 1024], axes: [0], function: norm2, dtype: f16}
---
{id: short/conv, op: conv, shape: [4, 16, 14, 14], filters: 16, kernel: 3, padding: 1}
---
{id: short/conv-nhwc, op: conv, shape: [4, 32, 14, 14], filters: 32, kernel: 1, layout: nhwc, dtype: f16}
---
{id: rnn/gru, op: rnn, cell: gru, time: 20, batch: 8, input_size: 64, hidden_size: 64}
---
{id: rnn/lstm, op: rnn, cell: lstm, time: 20, batch: 8, input_size: 64, hidden_size: 64, bidirectional: true}
---
{id: rnn/lstm-f16, op: rnn, cell: lstm, time: 20, batch: 8, input_size: 64, hidden_size: 64, dtype: f16}
---
{id: rnn/tanh, op: rnn, cell: tanh, time: 20, batch: 8, input_size: 64, hidden_size: 64, pass: inference}
