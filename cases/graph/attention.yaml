# What only a graph can ask of attention.
- id: graph/paged-attention
  title: One query for each sample, whose keys and values lie in pages
  op: graph
  dtype: bf16
  tensors:
    q: [2, 4, 1, 64]
    k: [6, 2, 16, 64]
    v: [6, 2, 16, 64]
    k_table: {shape: [2, 1, 3, 1], values: [4, 0, 2, 5, 1, 3]}
    v_table: {shape: [2, 1, 3, 1], values: [1, 3, 5, 0, 2, 4]}
    queries: {shape: [2, 1, 1, 1], values: [1, 1]}
    keys: {shape: [2, 1, 1, 1], values: [48, 21]}
  nodes:
    - {op: attention, q: q, k: k, v: v, scale: 0.125, q_lengths: queries, kv_lengths: keys, k_pages: k_table, v_pages: v_table, out: y}
- id: graph/attention-sink
  title: A sink in each row's softmax, with each row's maximum and sum, and rows of padding
  op: graph
  dtype: bf16
  tensors:
    q: [2, 4, 40, 64]
    k: [2, 2, 72, 64]
    v: [2, 2, 72, 64]
    sink: [1, 4, 1, 1]
    queries: {shape: [2, 1, 1, 1], values: [40, 17]}
    keys: {shape: [2, 1, 1, 1], values: [33, 72]}
  nodes:
    - {op: attention, q: q, k: k, v: v, scale: 0.125, q_lengths: queries, kv_lengths: keys, sink: sink, out: y, stats: stats, max: top, sum_exp: total}
- id: graph/attention-soft-cap
  title: A subgraph inside the attention node caps the scores, and masks them with a shifted diagonal
  op: graph
  dtype: f16
  tensors: {q: [2, 4, 40, 64], k: [2, 2, 72, 64], v: [2, 2, 72, 64]}
  nodes:
    - {op: scores, q: q, k: k, out: raw}
    - {op: tanh, a: raw, out: bent}
    - {op: mul, a: bent, b: 3, out: capped}
    - {op: band_mask, x: capped, fill: -.inf, right_shift: 5, out: masked}
    - {op: attention, q: q, k: k, v: v, scale: 0.125, scores: masked, softmax_node: true, out: y, stats: stats}
- id: graph/attention-cumulative-lengths
  title: One list of cumulative lengths for each side serves as its lengths, and times a multiplier as its offsets
  op: graph
  dtype: bf16
  tensors:
    queries: {shape: [3, 1, 1, 1], values: [0, 40, 57]}
    keys: {shape: [3, 1, 1, 1], values: [0, 45, 117]}
    q: {shape: [2, 2, 40, 64], strides: [5120, 64, 128, 1], offsets: queries, offset_multiplier: 128}
    k: {shape: [2, 2, 72, 64], strides: [9216, 64, 128, 1], offsets: keys, offset_multiplier: 128}
    v: {shape: [2, 2, 72, 64], strides: [9216, 64, 128, 1], offsets: keys, offset_multiplier: 128}
    y: {strides: [5120, 64, 128, 1], offsets: queries, offset_multiplier: 128}
  nodes:
    - {op: scores, q: q, k: k, out: raw}
    - {op: band_mask, x: raw, fill: -.inf, q_starts: queries, kv_starts: keys, out: masked}
    - {op: attention, q: q, k: k, v: v, scale: 0.125, q_starts: queries, kv_starts: keys, scores: masked, out: y}
- id: graph/ragged-page-tables
  title: Each sample's page table lists only the pages that it uses
  op: graph
  dtype: bf16
  tensors:
    q: [2, 4, 8, 64]
    k: [6, 2, 16, 64]
    v: [6, 2, 16, 64]
    k_rows: {shape: [3, 1, 1, 1], values: [0, 2, 5]}
    v_rows: {shape: [3, 1, 1, 1], values: [0, 2, 5]}
    k_table: {shape: [2, 1, 3, 1], values: [4, 0, 0, 5, 1, 3], offsets: k_rows}
    v_table: {shape: [2, 1, 3, 1], values: [1, 3, 0, 0, 2, 4], offsets: v_rows}
    queries: {shape: [2, 1, 1, 1], values: [8, 3]}
    keys: {shape: [2, 1, 1, 1], values: [21, 48]}
  nodes:
    - {op: attention, q: q, k: k, v: v, scale: 0.125, q_lengths: queries, kv_lengths: keys, k_pages: k_table, v_pages: v_table, out: y}
