# Every attention option, on small shapes.
id: attention/tiny
title: One head, forward and backward
tags: [sample, smoke]
op: attention
batch: 1
heads: 1
q_len: 16
kv_len: 16
head_size: 16
---
id: attention/passes
title: Each pass is its own kernel in each type
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
matrix: {pass: [backward, forward, inference], dtype: [bf16, f16]}
---
id: attention/causal
title: A causal mask over more than one tile
tags: [smoke]
op: attention
batch: 1
heads: 2
q_len: 150
kv_len: 150
head_size: 32
mask: causal
---
id: attention/diagonals
title: With more keys than queries, the two causal masks differ
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
matrix: {mask: [causal, causal_bottom_right]}
---
id: attention/window
title: A sliding window along each diagonal
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
window: 17
matrix: {mask: [causal, causal_bottom_right]}
---
id: attention/shared-heads
title: Six heads of q share one head of k and v, or two
op: attention
batch: 2
heads: 6
q_len: 40
kv_len: 72
head_size: 32
matrix: {kv_heads: [1, 2]}
---
id: attention/narrow-values
title: Values with fewer features than the keys
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 64
v_head_size: 32
---
id: attention/bias
title: A bias for each score, or shared between samples or heads
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
matrix: {bias: [[2, 2, 40, 72], [1, 2, 40, 72], [2, 1, 40, 72], [1, 1, 40, 72]]}
---
id: attention/key-bias
title: A bias of minus infinity hides keys from every query
shows: undocumented
only_on: [9.0]
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
bias: [2, 1, 1, 72]
data: {bias: {cycle: [0, 0, -.inf, 0, -.inf]}}
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: [dq, dk, dv], kind: [value, non-finite], engines: [2, 6]}
---
id: attention/bias-gradient
title: The gradient of a bias, alone or summed over the samples
op: attention
batch: 2
heads: 2
q_len: 64
kv_len: 128
head_size: 32
bias_gradient: true
matrix: {bias: [[2, 2, 64, 128], [1, 2, 64, 128]]}
---
id: attention/padded
title: Each sample has its own lengths
op: attention
batch: 3
heads: 2
q_len: 40
kv_len: 72
head_size: 32
q_lengths: [40, 1, 23]
kv_lengths: [50, 72, 23]
matrix: {mask: [none, causal, causal_bottom_right]}
---
id: attention/ragged
title: Samples packed end to end
op: attention
batch: 3
heads: 2
q_len: 72
kv_len: 72
head_size: 32
q_lengths: [72, 5, 33]
kv_lengths: [72, 5, 33]
ragged: true
matrix: {mask: [none, causal]}
---
id: attention/bshd
title: Each position's heads lie together
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
layout: bshd
---
id: attention/packed-qkv
title: q, k and v have the strides of slices of one projection's output
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 40
head_size: 32
layout: [7680, 32, 192, 1]
---
id: attention/mixed-layouts
title: Each tensor has its own layout
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
layout: {q: bshd, v: bshd, y: bhsd, dk: bshd}
---
id: attention/scale
title: A scale that sharpens the weights, and one that flattens them
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
matrix: {scale: [1, 0.01]}
---
id: attention/dropout
title: The backward pass must drop the weights that the forward pass dropped
op: attention
batch: 2
heads: 2
q_len: 64
kv_len: 128
head_size: 32
dropout: 0.25
matrix: {mask: [none, causal]}
---
id: attention/unified
title: cuDNN's one node for the forward pass
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
form: unified
matrix: {pass: [backward, inference]}
---
id: attention/unified-padded
title: The one node with lengths and shared heads
op: attention
batch: 2
heads: 4
q_len: 40
kv_len: 72
head_size: 32
kv_heads: 2
q_lengths: [40, 9]
kv_lengths: [31, 72]
form: unified
pass: forward
---
id: attention/high-scores
title: Scores whose exponentials overflow unless the maximum is subtracted first
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
bias: [1, 1, 40, 72]
dtype: f16
data: {bias: {constant: 200}}
---
id: attention/all-engines
title: Every engine that accepts a small causal attention, in each direction
note: Outside the default run because each engine is compiled at run time.
tags: [large]
op: attention
batch: 1
heads: 2
q_len: 128
kv_len: 128
head_size: 64
mask: causal
engine: all
matrix: {pass: [backward, forward]}
---
id: attention/knobs
title: The backward graph on one engine with its knobs set
note: Outside the default run because engine numbers belong to one release. These are from cuDNN 9.19.
tags: [large]
only_on: [9.0]
op: attention
batch: 1
heads: 2
q_len: 128
kv_len: 128
head_size: 64
engine: 6
knobs: {stages: -1, kernel_cfg: 26}
---
id: attention/one-row-bias
title: One bias for every sample, head and query, as TransformerEngine sends it
shows: undocumented
only_on: [9.0]
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 32
bias: [1, 1, 1, 72]
known:
  verdict: wrong
  seen: [9.19.0, 9.29.0]
  symptoms:
    - {tensor: [dq, dk, dv], kind: [value, non-finite], engines: [2, 6]}
---
id: attention/reused-plan
title: Plans that have already run on other buffers, as those of a job have
op: attention
batch: 2
heads: 2
q_len: 128
kv_len: 128
head_size: 64
reused_plan: true
