# Calls that should each be one kernel of over 100 us. The profile decides which are.
{id: batchnorm-inference, op: batchnorm, shape: [64, 64, 112, 112], pass: inference}
---
{id: batchnorm-training, op: batchnorm, shape: [256, 64, 56, 56], pass: forward}
---
{id: batchnorm-few-channels, op: batchnorm, shape: [64, 4, 112, 112], pass: forward}
---
{id: batchnorm-odd-size, op: batchnorm, shape: [128, 16, 75, 75], pass: forward}
---
{id: reduce-columns, op: reduce, shape: [64, 512, 768], axes: [1]}
---
{id: conv-forward, op: conv, shape: [16, 128, 28, 28], filters: 256, kernel: 3, padding: 1, math: fma, pass: forward}
