# What serving stacks and fp8 training ask of attention, on small shapes.
id: attention/paged-decode
title: One query for each sample, whose keys end inside a page
op: attention
batch: 3
heads: 4
kv_heads: 2
q_len: 1
kv_len: 190
head_size: 64
kv_lengths: [190, 17, 128]
page_size: 16
pass: inference
matrix: {form: [composite, unified]}
---
id: attention/paged-prefill
title: Ragged queries at the end of a cache, in pages whose heads lie together
op: attention
batch: 2
heads: 4
kv_heads: 2
q_len: 40
kv_len: 190
head_size: 64
q_lengths: [40, 9]
kv_lengths: [77, 190]
mask: causal_bottom_right
ragged: true
layout: bshd
page_size: 32
form: unified
pass: forward
---
id: attention/paged-shared-prefix
title: Two samples share their first page, in a pool with pages that nobody uses
op: attention
batch: 2
heads: 2
q_len: 8
kv_len: 48
head_size: 64
page_size: 16
pages: 9
page_table: [[7, 2, 4], [7, 0, 5]]
pass: inference
---
id: attention/sink
title: A sink in each head's softmax, and its gradient
op: attention
batch: 2
heads: 4
kv_heads: 2
q_len: 72
kv_len: 72
head_size: 64
mask: causal
sink: true
matrix: {form: [composite, unified]}
---
id: attention/sink-padded
title: Rows of padding add nothing to a sink's gradient
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 64
q_lengths: [40, 17]
kv_lengths: [33, 72]
sink: true
---
id: attention/sink-ragged
title: A ragged backward pass with a sink, which the frontend refuses before 9.26 as reading out of bounds
source: https://github.com/NVIDIA/cudnn-frontend/tree/main/include/cudnn_frontend/node
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 64
q_lengths: [40, 17]
kv_lengths: [33, 72]
ragged: true
sink: true
---
id: attention/block-mask
title: A block mask whose rows take two bytes
op: attention
batch: 1
heads: 2
q_len: 130
kv_len: 1100
head_size: 64
block_mask: true
form: unified
pass: inference
---
id: attention/fp8-forward
title: Each fp8 type in each form, with its scales and amaxes
op: attention
batch: 2
heads: 2
q_len: 72
kv_len: 136
head_size: 64
pass: forward
matrix: {dtype: [fp8_e4m3, fp8_e5m2], form: [composite, unified]}
---
id: attention/fp8-sink-window
title: With a sink no weight is 1, though the kernel reports 1 as their amax
shows: defect
op: attention
dtype: fp8_e4m3
batch: 1
heads: 2
q_len: 136
kv_len: 136
head_size: 64
mask: causal
window: 32
sink: true
form: unified
pass: forward
known: {verdict: error, call: cudnnBackendFinalize, status: INTERNAL_ERROR_COMPILATION_FAILED, seen: [9.26.0, 9.28.1], fixed_in: 9.29.0}
---
id: attention/fp8-sink-one-query
title: On Hopper, fp8 attention with a sink and one query has a kernel that does not compile
note: On 9.14 and 9.29 it is the backward kernel, and on 9.29 two queries pass. From 9.15.1 to 9.24 the forward one fails, with more queries too.
shows: defect
only_on: [9.0]
op: attention
dtype: fp8_e4m3
batch: 1
heads: 1
q_len: 1
kv_len: 128
head_size: 128
sink: true
known: {verdict: error, call: cudnnBackendFinalize, status: INTERNAL_ERROR_COMPILATION_FAILED, seen: [9.14.0, 9.19.0, 9.29.0]}
---
id: attention/fp8-last-rows
title: On Hopper, fp8 attention gives 0 for the rows of dq past the last multiple of 16
note: With 224 or 240 queries it passes. On 9.10.2 those rows are NaN, and the kernel writes past dq.
shows: defect
only_on: [9.0]
op: attention
dtype: fp8_e5m2
batch: 2
heads: 2
q_len: 229
kv_len: 229
head_size: 128
mask: causal
seed: 963
known:
  verdict: wrong
  seen: [9.10.2, 9.14.0, 9.19.0, 9.20.0]
  fixed_in: 9.24.0
  symptoms:
    - {tensor: dq, kind: value, value: 0}
    - {tensor: [dq, dq_amax], kind: non-finite}
    - {tensor: dq, kind: overrun}
---
id: attention/fp8-backward
title: A training step in fp8, with gradients in either type
shows: defect
op: attention
dtype: fp8_e4m3
batch: 1
heads: 2
q_len: 128
kv_len: 128
head_size: 128
mask: causal
matrix: {e5m2_gradients: [false, true]}
known:
  verdict: wrong
  seen: [9.10.2]
  fixed_in: 9.13.0
  symptoms:
    - {tensor: dp_amax, kind: invariant}
---
id: attention/overridden-shapes
title: A plan for larger sizes is told the real ones at execution
op: attention
batch: 2
heads: 2
q_len: 40
kv_len: 72
head_size: 64
q_lengths: [40, 17]
kv_lengths: [33, 72]
mask: causal
layout: bshd
plan_sizes: [4, 256, 256]
form: unified
pass: forward
matrix: {ragged: [false, true]}
---
id: attention/sink-gradient-with-dropout
title: With dropout, the sink's gradient is too small by the share that is dropped
shows: defect
tags: [boundary]
op: attention
batch: 1
heads: 2
q_len: 128
kv_len: 128
head_size: 64
dropout: 0.25
sink: true
known:
  verdict: wrong
  seen: [9.19.0]
  symptoms:
    - {tensor: dsink, kind: value, error: 0.1}
