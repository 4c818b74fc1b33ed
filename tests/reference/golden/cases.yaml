# The cases that generate.py computes with PyTorch: every option that changes the mathematics or the layout.
# PyTorch has no clip, so finite differences alone cover that.
- &ctc {id: ctc/plain, op: ctc, time: 6, batch: 2, classes: 4, label_lengths: [3, 2], labels: [1, 3, 2, 2, 1]}
- {<<: *ctc, id: ctc/forward, pass: forward}
- {<<: *ctc, id: ctc/repeats, labels: [2, 2, 2, 3, 3]}
- {<<: *ctc, id: ctc/empty-label, label_lengths: [0, 2], labels: [3, 1]}
- {<<: *ctc, id: ctc/all-empty, label_lengths: 0, labels: []}
- {<<: *ctc, id: ctc/short-inputs, input_lengths: [4, 2]}
- {<<: *ctc, id: ctc/zeroed-padding, input_lengths: [6, 3], padding_gradient: zero}
- {<<: *ctc, id: ctc/probabilities, input: probabilities}
- {<<: *ctc, id: ctc/ragged-probabilities, input: probabilities, input_lengths: [5, 6], labels: [1, 1, 2, 3, 3]}
- {<<: *ctc, id: ctc/single-alignment, time: 5, labels: [2, 2, 2, 1, 3]}
- {<<: *ctc, id: ctc/infeasible-zero, time: 4, labels: [2, 2, 2, 1, 3]}
- {<<: *ctc, id: ctc/infeasible-skip, time: 4, labels: [2, 2, 2, 1, 3], infeasible: skip}
- {<<: *ctc, id: ctc/label-past-time, time: 2}
- {<<: *ctc, id: ctc/long, time: 60, batch: 1, label_lengths: 8, labels: [1, 2, 2, 3, 1, 1, 3, 2]}

- &gru {id: rnn/gru, op: rnn, cell: gru, time: 4, batch: 3, input_size: 2, hidden_size: 3}
- &lstm {<<: *gru, id: rnn/lstm, cell: lstm}
- {<<: *gru, id: rnn/tanh, cell: tanh}
- {<<: *gru, id: rnn/relu, cell: relu}
- {<<: *gru, id: rnn/gru-layers, layers: 3}
- {<<: *gru, id: rnn/gru-stacked, layers: 2, bidirectional: true, lengths: [2, 4, 1]}
- {<<: *lstm, id: rnn/lstm-stacked, layers: 2, bidirectional: true, lengths: [3, 1, 4]}
- {<<: *gru, id: rnn/tanh-stacked, cell: tanh, layers: 2, bidirectional: true}
- {<<: *gru, id: rnn/relu-stacked, cell: relu, layers: 2, bidirectional: true, lengths: [4, 2, 3]}
- {<<: *lstm, id: rnn/packed, bidirectional: true, lengths: [4, 2, 1], layout: packed}
- {<<: *gru, id: rnn/batch-major, bidirectional: true, lengths: [1, 4, 2], layout: batch_major}
- {<<: *gru, id: rnn/no-full-length, bidirectional: true, lengths: 3}
- {<<: *lstm, id: rnn/projection, projection: 2}
- {<<: *lstm, id: rnn/projection-stacked, projection: 2, layers: 2, bidirectional: true, lengths: [4, 1, 3]}
- {<<: *gru, id: rnn/gru-no-bias, bias: none}
- {<<: *gru, id: rnn/gru-input-bias, bias: input}
- {<<: *gru, id: rnn/gru-recurrent-bias, bias: recurrent}
- {<<: *lstm, id: rnn/lstm-no-bias, bias: none}
- {<<: *lstm, id: rnn/lstm-input-bias, bias: input}
- {<<: *lstm, id: rnn/lstm-recurrent-bias, bias: recurrent}
- {<<: *lstm, id: rnn/null-inputs, omit: [hx, cx, dhy, dcy]}
- {<<: *lstm, id: rnn/null-outputs, omit: [hy, cy, dhx, dcx]}
- {<<: *lstm, id: rnn/forward, pass: forward}
- {<<: *gru, id: rnn/inference-drops-nothing, pass: inference, layers: 2, dropout: 0.5}

- &norm {id: batchnorm/spatial, op: batchnorm, shape: [3, 2, 2, 3]}
- {<<: *norm, id: batchnorm/nhwc, layout: nhwc}
- {<<: *norm, id: batchnorm/persistent, mode: persistent}
- {<<: *norm, id: batchnorm/per-activation, mode: per_activation}
- {<<: *norm, id: batchnorm/per-activation-nhwc, mode: per_activation, layout: nhwc}
- {<<: *norm, id: batchnorm/per-activation-inference, mode: per_activation, pass: inference}
- {<<: *norm, id: batchnorm/inference, pass: inference, epsilon: 0.25}
- {<<: *norm, id: batchnorm/forward, pass: forward, epsilon: 0.5, momentum: 0.75}
- {<<: *norm, id: batchnorm/relu, fuse: relu}
- {<<: *norm, id: batchnorm/add-relu, fuse: add_relu, layout: nhwc}
- {<<: *norm, id: batchnorm/matrix, shape: [5, 3]}
- {<<: *norm, id: batchnorm/one-sample, shape: [1, 3, 5], epsilon: 0.001}
- {<<: *norm, id: batchnorm/volume, shape: [2, 3, 2, 1, 3], layout: nhwc}

- &sum {id: reduce/sum, op: reduce, shape: [3, 4, 2], axes: [1]}
- {<<: *sum, id: reduce/mean, function: mean, axes: [0, -1]}
- {<<: *sum, id: reduce/min, function: min, indices: true, axes: [0]}
- {<<: *sum, id: reduce/max, function: max, indices: true, axes: [2, 0]}
- {<<: *sum, id: reduce/amax, function: amax, indices: true}
- {<<: *sum, id: reduce/prod, function: prod}
- {<<: *sum, id: reduce/prod-nonzero, function: prod_nonzero}
- {<<: *sum, id: reduce/norm1, function: norm1, axes: [-1]}
- {<<: *sum, id: reduce/norm2, function: norm2, axes: [0, 1, 2]}
- {<<: *sum, id: reduce/strided, strides: [1, 8, 3]}
- {<<: *sum, id: reduce/rank-5, shape: [2, 3, 1, 2, 2], axes: [1, 4]}
- {<<: *sum, id: reduce/blend, alpha: 0.5, beta: -2}
- {<<: *sum, id: reduce/scaled-max, function: max, alpha: -1.5}
- {<<: *sum, id: reduce/nan-sum, nan: propagate}
- {<<: *sum, id: reduce/nan-max, function: max, nan: propagate}
- {<<: *sum, id: reduce/nan-min, function: min, nan: propagate}
- {<<: *sum, id: reduce/ignored-nan-max, function: max, nan: ignore, indices: true}
- {<<: *sum, id: reduce/ignored-nan-min, function: min, nan: ignore}
- {<<: *sum, id: reduce/ignored-nan-amax, function: amax, nan: ignore}

- &line {id: conv/line, op: conv, shape: [2, 4, 9], filters: 2, kernel: 3}
- {<<: *line, id: conv/line-everything, stride: 2, padding: 3, dilation: 2, groups: 2, layout: nhwc}
- &image {id: conv/image, op: conv, shape: [2, 2, 5, 6], filters: 4, kernel: [3, 2]}
- {<<: *image, id: conv/nhwc, layout: nhwc}
- {<<: *image, id: conv/forward, pass: forward}
- {<<: *image, id: conv/stride, stride: [2, 3]}
- {<<: *image, id: conv/padding, padding: [0, 3], filters: 1}
- {<<: *image, id: conv/dilation, dilation: [1, 3]}
- {<<: *image, id: conv/stride-and-dilation, stride: 2, dilation: 2, padding: [2, 1]}
- {<<: *image, id: conv/depthwise, groups: 2}
- {<<: *image, id: conv/only-dx, only: dx}
- {<<: *image, id: conv/only-dweight, only: dweight}
- {<<: *line, id: conv/causal, padding: 2, post_padding: 0}
- {<<: *image, id: conv/uneven-padding, padding: [0, 2], post_padding: [1, 0], stride: 2}
- {<<: *image, id: conv/own-strides, strides: {x: [100, 1, 16, 2], weight: [1, 4, 8, 30], y: [80, 20, 1, 4]}}
- &volume {id: conv/volume, op: conv, shape: [1, 4, 3, 4, 5], filters: 2, kernel: [2, 3, 2]}
- {<<: *volume, id: conv/volume-everything, stride: [1, 2, 3], padding: [1, 0, 2], dilation: [2, 1, 2], groups: 2,
   layout: nhwc}

- &rows {id: softmax/rows, op: softmax, shape: [3, 5]}
- {<<: *rows, id: softmax/fast, algo: fast}
- {<<: *rows, id: softmax/log, algo: log}
- {<<: *rows, id: softmax/forward, pass: forward}
- {<<: *rows, id: softmax/one-class, shape: [3, 1]}
- &maps {id: softmax/maps, op: softmax, shape: [2, 3, 2, 4]}
- {<<: *maps, id: softmax/nhwc, layout: nhwc}
- {<<: *maps, id: softmax/instance, mode: instance}
- {<<: *maps, id: softmax/instance-log-nhwc, mode: instance, algo: log, layout: nhwc}
- {<<: *maps, id: softmax/volume, shape: [2, 3, 2, 1, 2], algo: log}

- &halves {id: pool/halves, op: pool, shape: [2, 2, 5, 6]}
- {<<: *halves, id: pool/forward, pass: forward}
- {<<: *halves, id: pool/gaps, stride: 3, mode: average}
- &overlap {id: pool/overlap, op: pool, shape: [2, 2, 5, 6], window: [3, 4], stride: [2, 1], padding: [1, 2]}
- {<<: *overlap, id: pool/deterministic-nhwc, mode: max_deterministic, layout: nhwc}
- {<<: *overlap, id: pool/average, mode: average}
- {<<: *overlap, id: pool/exclude-padding, mode: average_exclude_padding}
- &cube {id: pool/cube, op: pool, shape: [1, 2, 3, 4, 5], window: [2, 3, 2], stride: [1, 2, 3], padding: [1, 0, 1]}
- {<<: *cube, id: pool/cube-average, mode: average, layout: nhwc}
- {<<: *cube, id: pool/cube-exclude-padding, mode: average_exclude_padding}

- &warp {id: grid_sample/same-size, op: grid_sample, shape: [2, 2, 3, 4]}
- {<<: *warp, id: grid_sample/forward, pass: forward}
- {<<: *warp, id: grid_sample/nhwc, layout: nhwc}
- {<<: *warp, id: grid_sample/larger, output: [5, 6]}
- {<<: *warp, id: grid_sample/one-point, output: 1}
- {<<: *warp, id: grid_sample/tall, shape: [1, 3, 7, 2], output: [2, 5]}
- {<<: *warp, id: grid_sample/odd, shape: [1, 1, 5, 9], output: 6}
- {<<: *warp, id: grid_sample/one-row, shape: [2, 2, 1, 4], output: 3}
- {<<: *warp, id: grid_sample/one-column, shape: [2, 2, 4, 1], output: 3, layout: nhwc}
- {<<: *warp, id: grid_sample/one-pixel, shape: [3, 2, 1, 1], output: 2}

# Each scale is exact in f32, which is how cuDNN is given it.
- &heads {id: attention/plain, op: attention, batch: 2, heads: 2, q_len: 3, kv_len: 5, head_size: 4, v_head_size: 2}
- &head {id: attention/one-head, op: attention, batch: 1, heads: 1, q_len: 4, kv_len: 4, head_size: 4}
- {<<: *head, id: attention/forward, pass: forward}
- {<<: *head, id: attention/inference, pass: inference}
- {<<: *head, id: attention/scale, scale: -0.75, head_size: 3}
- {<<: *head, id: attention/all-ones, q_len: 1, kv_len: 1, head_size: 1}
- {<<: *head, id: attention/one-query, q_len: 1, heads: 2, layout: bshd}
- {<<: *head, id: attention/one-key, kv_len: 1, heads: 2, layout: bshd}
- {<<: *head, id: attention/grouped, heads: 6, kv_heads: 2, q_len: 2, v_head_size: 1}
- {<<: *heads, id: attention/multi-query, kv_heads: 1}
- {<<: *head, id: attention/causal, mask: causal}
- {<<: *head, id: attention/causal-wide, mask: causal, kv_len: 6}
- {<<: *head, id: attention/causal-tall, mask: causal, kv_len: 2}
- {<<: *head, id: attention/bottom-right, mask: causal_bottom_right, kv_len: 6}
- {<<: *head, id: attention/bottom-right-tall, mask: causal_bottom_right, kv_len: 2}
- {<<: *head, id: attention/window, window: 2}
- {<<: *head, id: attention/causal-window, mask: causal, window: 2}
- {<<: *head, id: attention/bottom-right-window, mask: causal_bottom_right, window: 2, kv_len: 7}
- {<<: *head, id: attention/bias, bias: [1, 1, 4, 4]}
- {<<: *heads, id: attention/full-bias, bias: [2, 2, 3, 5], bias_gradient: true, mask: causal}
- {<<: *heads, id: attention/shared-bias, bias: [1, 1, 3, 5], bias_gradient: true}
- {<<: *heads, id: attention/head-bias, bias: [1, 2, 3, 5], bias_gradient: true}
- {<<: *heads, id: attention/key-bias, bias: [2, 1, 1, 5], bias_gradient: true}
- &padded {<<: *heads, id: attention/lengths, q_lengths: [2, 3], kv_lengths: [5, 3]}
- {<<: *padded, id: attention/empty-sample, q_lengths: [0, 2], kv_lengths: [0, 4]}
- {<<: *padded, id: attention/no-queries, q_lengths: [3, 0]}
- {<<: *padded, id: attention/lengths-bias, bias: [2, 2, 3, 5], bias_gradient: true}
- {<<: *padded, id: attention/lengths-band, mask: causal_bottom_right, window: 2}
- {<<: *padded, id: attention/ragged, ragged: true, kv_heads: 1, mask: causal}
- {<<: *heads, id: attention/bshd, layout: bshd}
- {<<: *heads, id: attention/own-strides, layout: {q: [4, 8, 16, 1], k: bshd, v: [64, 24, 4, 1], dq: bhsd}}
- {<<: *heads, id: attention/unified, form: unified, kv_heads: 1}
- {<<: *padded, id: attention/unified-ragged, form: unified, ragged: true, pass: forward}
- {<<: *head, id: attention/unified-inference, form: unified, pass: inference}

# The start of an input's name may say how it is drawn; see graph_input() in generate.py.
- id: graph/matmul
  op: graph
  tensors: {a: [2, 1, 3, 4], b: [1, 3, 4, 2], grouped: [2, 6, 2, 3], left: [3, 4], right: {shape: [4, 2], strides: [1, 5]}}
  nodes:
    - {op: matmul, a: a, b: b, out: broadcast}
    - {op: matmul, a: b, b: grouped, out: groups}
    - {op: matmul, a: left, b: right, out: matrix}
- id: graph/matmul-depth
  op: graph
  tensors: {a: [3, 2, 4], b: [3, 4, 2], terms: {shape: [3, 1, 1], values: [4, 0, 1]}}
  nodes:
    - {op: matmul, a: a, b: b, depth: terms, out: y}
- id: graph/unary
  op: graph
  tensors: {x: [2, 6], positive: [2, 3]}
  nodes:
    - {op: abs, a: x, out: abs_y}
    - {op: neg, a: x, out: neg_y}
    - {op: ceil, a: x, out: ceil_y}
    - {op: floor, a: x, out: floor_y}
    - {op: exp, a: x, out: exp_y}
    - {op: sin, a: x, out: sin_y}
    - {op: cos, a: x, out: cos_y}
    - {op: tan, a: x, out: tan_y}
    - {op: erf, a: x, out: erf_y}
    - {op: identity, a: x, out: identity_y}
    - {op: log, a: positive, out: log_y}
    - {op: sqrt, a: positive, out: sqrt_y}
    - {op: rsqrt, a: positive, out: rsqrt_y}
    - {op: reciprocal, a: positive, out: reciprocal_y}
- id: graph/binary
  op: graph
  tensors: {x: [2, 1, 3], z: [1, 2, 3], positive: [2, 2, 1]}
  nodes:
    - {op: add, a: x, b: z, out: add_y}
    - {op: add_square, a: x, b: z, out: add_square_y}
    - {op: sub, a: x, b: z, out: sub_y}
    - {op: mul, a: x, b: z, out: mul_y}
    - {op: min, a: x, b: z, out: min_y}
    - {op: max, a: x, b: z, out: max_y}
    - {op: atan2, a: x, b: z, out: atan2_y}
    - {op: div, a: x, b: positive, out: div_y}
    - {op: mod, a: x, b: positive, out: mod_y}
    - {op: pow, a: positive, b: z, out: pow_y}
    - {op: sub, a: x, b: z, a_scale: 0.5, b_scale: -3, out: scaled}
    - {op: mul, a: x, b: 1.5, out: by_number}
# The interpreter has no booleans in memory, so each is turned into a number.
- id: graph/logic
  op: graph
  tensors: {whole_a: [6, 1], whole_b: [1, 6], x: [6, 1]}
  nodes:
    - {op: cmp_eq, a: whole_a, b: whole_b, out: is_cmp_eq}
    - {op: select, condition: is_cmp_eq, a: 1, b: 0, out: cmp_eq_y}
    - {op: cmp_neq, a: whole_a, b: whole_b, out: is_cmp_neq}
    - {op: select, condition: is_cmp_neq, a: 1, b: 0, out: cmp_neq_y}
    - {op: cmp_gt, a: whole_a, b: whole_b, out: is_cmp_gt}
    - {op: select, condition: is_cmp_gt, a: 1, b: 0, out: cmp_gt_y}
    - {op: cmp_ge, a: whole_a, b: whole_b, out: is_cmp_ge}
    - {op: select, condition: is_cmp_ge, a: 1, b: 0, out: cmp_ge_y}
    - {op: cmp_lt, a: whole_a, b: whole_b, out: is_cmp_lt}
    - {op: select, condition: is_cmp_lt, a: 1, b: 0, out: cmp_lt_y}
    - {op: cmp_le, a: whole_a, b: whole_b, out: is_cmp_le}
    - {op: select, condition: is_cmp_le, a: 1, b: 0, out: cmp_le_y}
    - {op: logical_and, a: whole_a, b: whole_b, out: is_logical_and}
    - {op: select, condition: is_logical_and, a: 1, b: 0, out: logical_and_y}
    - {op: logical_or, a: whole_a, b: whole_b, out: is_logical_or}
    - {op: select, condition: is_logical_or, a: 1, b: 0, out: logical_or_y}
    - {op: logical_not, a: whole_a, out: is_logical_not}
    - {op: select, condition: is_logical_not, a: 1, b: 0, out: logical_not_y}
    - {op: select, condition: is_cmp_lt, a: x, b: whole_b, out: chosen}
- id: graph/indices
  op: graph
  tensors: {x: [2, 3, 4]}
  nodes:
    - {op: gen_index, a: x, axis: 0, out: samples}
    - {op: gen_index, a: x, axis: 1, out: rows}
    - {op: gen_index, a: x, axis: 2, out: columns}
    - {op: transpose, x: rows, out: turned}
    - {op: reduce, x: columns, axes: [0, 1], out: sums}
- id: graph/activations
  op: graph
  tensors: {x: [1, 10], dy: [1, 10]}
  nodes:
    - {op: relu, a: x, out: relu_y}
    - {op: tanh, a: x, out: tanh_y}
    - {op: sigmoid, a: x, out: sigmoid_y}
    - {op: elu, a: x, out: elu_y}
    - {op: gelu, a: x, out: gelu_y}
    - {op: softplus, a: x, out: softplus_y}
    - {op: swish, a: x, out: swish_y}
    - {op: gelu_approx_tanh, a: x, out: gelu_approx_tanh_y}
    - {op: relu_backward, x: x, dy: dy, out: relu_backward_y}
    - {op: tanh_backward, x: x, dy: dy, out: tanh_backward_y}
    - {op: sigmoid_backward, x: x, dy: dy, out: sigmoid_backward_y}
    - {op: elu_backward, x: x, dy: dy, out: elu_backward_y}
    - {op: gelu_backward, x: x, dy: dy, out: gelu_backward_y}
    - {op: softplus_backward, x: x, dy: dy, out: softplus_backward_y}
    - {op: swish_backward, x: x, dy: dy, out: swish_backward_y}
    - {op: gelu_approx_tanh_backward, x: x, dy: dy, out: gelu_approx_tanh_backward_y}
- id: graph/activation-settings
  op: graph
  tensors: {distinct: [1, 16], dy: [1, 16]}
  nodes:
    - {op: relu, a: distinct, lower_clip: -0.5, upper_clip: 1, slope: 0.25, out: relu_y}
    - {op: relu_backward, x: distinct, dy: dy, lower_clip: -0.5, upper_clip: 1, slope: 0.25, out: relu_dx}
    - {op: elu, a: distinct, elu_alpha: 0.5, out: elu_y}
    - {op: elu_backward, x: distinct, dy: dy, elu_alpha: 0.5, out: elu_dx}
    - {op: softplus, a: distinct, softplus_beta: 2, out: softplus_y}
    - {op: softplus_backward, x: distinct, dy: dy, softplus_beta: 2, out: softplus_dx}
    - {op: swish, a: distinct, swish_beta: 1.5, out: swish_y}
    - {op: swish_backward, x: distinct, dy: dy, swish_beta: 1.5, out: swish_dx}
- id: graph/reduce-rows
  op: graph
  tensors: {x: [3, 4], whole: [5, 3]}
  nodes:
    - {op: reduce, mode: sum, x: x, axes: [-1], out: sum_y}
    - {op: reduce, mode: mean, x: x, axes: [-1], out: mean_y}
    - {op: reduce, mode: min, x: x, axes: [-1], out: min_y}
    - {op: reduce, mode: max, x: x, axes: [-1], out: max_y}
    - {op: reduce, mode: amax, x: x, axes: [-1], out: amax_y}
    - {op: reduce, mode: prod, x: x, axes: [-1], out: prod_y}
    - {op: reduce, mode: prod_nonzero, x: whole, axes: [-1], out: prod_nonzero_y}
    - {op: reduce, mode: norm1, x: x, axes: [-1], out: norm1_y}
    - {op: reduce, mode: norm2, x: x, axes: [-1], out: norm2_y}
- id: graph/reduce-two-axes
  op: graph
  tensors: {x: [2, 3, 4], whole: [2, 3, 2]}
  nodes:
    - {op: reduce, mode: sum, x: x, axes: [0, 2], out: sum_y}
    - {op: reduce, mode: mean, x: x, axes: [0, 2], out: mean_y}
    - {op: reduce, mode: min, x: x, axes: [0, 2], out: min_y}
    - {op: reduce, mode: max, x: x, axes: [0, 2], out: max_y}
    - {op: reduce, mode: amax, x: x, axes: [0, 2], out: amax_y}
    - {op: reduce, mode: prod, x: x, axes: [0, 2], out: prod_y}
    - {op: reduce, mode: prod_nonzero, x: whole, axes: [0, 2], out: prod_nonzero_y}
    - {op: reduce, mode: norm1, x: x, axes: [0, 2], out: norm1_y}
    - {op: reduce, mode: norm2, x: x, axes: [0, 2], out: norm2_y}
- id: graph/reduce-groups
  op: graph
  tensors: {x: [2, 6, 4], heads: [2, 2, 4], blocks: [1, 3, 2], sums: [1, 6, 1], squares: [1, 6, 1]}
  nodes:
    - {op: reduce, x: x, out: heads}
    - {op: reduce, mode: mean, x: x, out: blocks}
    - {op: statistics, x: x, out: sums, squares: squares}
- id: graph/reshape
  op: graph
  tensors: {x: [2, 3, 4], flat: [6, 4], turned_flat: [2, 12], permuted: {shape: [4, 2, 3], strides: [1, 12, 4]},
            split: {shape: [3, 2, 4], strides: [1, 12, 3]}, spaced: [2, 1, 3, 4]}
  nodes:
    - {op: reshape, x: x, out: flat}
    - {op: transpose, x: x, out: turned}
    - {op: reshape, x: turned, out: turned_flat}
    - {op: matmul, a: x, b: turned, out: gram}
    - {op: reshape, x: x, out: permuted}
    - {op: reshape, x: x, out: split}
    - {op: reshape, x: x, out: spaced}
- id: graph/conv-uneven
  op: graph
  tensors: {x: {shape: [1, 4, 4, 5], layout: nhwc}, w: [2, 2, 2, 3], dx: [1, 4, 4, 5], dw: [2, 2, 2, 3], dy: [1, 2, 2, 3]}
  nodes:
    - {op: conv, x: x, weight: w, padding: [0, 2], post_padding: [1, 0], stride: 2, out: y}
    - {op: conv_dx, dy: dy, weight: w, padding: [0, 2], post_padding: [1, 0], stride: 2, out: dx}
    - {op: conv_dweight, x: x, dy: dy, padding: [0, 2], post_padding: [1, 0], stride: 2, out: dw}
- id: graph/conv-flipped
  op: graph
  tensors: {x: [2, 1, 3, 5], w: {shape: [2, 1, 2, 3], layout: nhwc}, dx: [2, 1, 3, 5], dw: [2, 1, 2, 3], dy: [2, 2, 3, 3]}
  nodes:
    - {op: conv, x: x, weight: w, mode: flipped, padding: 1, dilation: 2, alpha: -0.5, out: y}
    - {op: conv_dx, dy: dy, weight: w, mode: flipped, padding: 1, dilation: 2, alpha: -0.5, out: dx}
    - {op: conv_dweight, x: x, dy: dy, mode: flipped, padding: 1, dilation: 2, alpha: -0.5, out: dw}
- id: graph/conv-fused
  op: graph
  tensors: {x: [1, 2, 4, 4], w: [3, 2, 3, 3], bias: [1, 3, 1, 1]}
  nodes:
    - {op: tanh, a: x, out: squashed}
    - {op: conv, x: squashed, weight: w, out: sums}
    - {op: add, a: sums, b: bias, out: shifted}
    - {op: relu, a: shifted, out: y}
- id: graph/resample
  op: graph
  tensors: {distinct: [1, 2, 3, 5]}
  nodes:
    - {op: resample, x: distinct, mode: max, fill: zero, window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1],
       out: max_zero}
    - {op: resample, x: distinct, mode: max, fill: minus_infinity, window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1],
       out: max_minus_infinity}
    - {op: resample, x: distinct, mode: max, fill: edge, window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1],
       out: max_edge}
    - {op: resample, x: distinct, mode: average, fill: zero, window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1],
       out: average_zero}
    - {op: resample, x: distinct, mode: average, fill: edge, window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1],
       out: average_edge}
    - {op: resample, x: distinct, mode: average_inside, fill: zero, window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1],
       out: average_inside_zero}
- id: graph/resample-backward
  op: graph
  tensors: {distinct: [1, 2, 3, 5], dy: [1, 2, 3, 3]}
  nodes:
    - {op: resample_backward, x: distinct, dy: dy, mode: max, fill: zero,
       window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1], out: max_zero}
    - {op: resample_backward, x: distinct, dy: dy, mode: max, fill: minus_infinity,
       window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1], out: max_minus_infinity}
    - {op: resample_backward, x: distinct, dy: dy, mode: average, fill: zero,
       window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1], out: average_zero}
    - {op: resample_backward, x: distinct, dy: dy, mode: average_inside, fill: zero,
       window: [2, 3], stride: [1, 2], padding: 1, post_padding: [0, 1], out: average_inside_zero}
- id: graph/resample-volume
  op: graph
  tensors: {x: [1, 1, 3, 4, 5], dx: [1, 1, 3, 4, 5]}
  nodes:
    - {op: resample, x: x, mode: max, window: 2, stride: 2, out: y}
    - {op: resample_backward, dy: y, mode: average, window: 2, stride: 2, out: dx}
- id: graph/layer-norm
  op: graph
  tensors: {x: [2, 2, 5], dy: [2, 2, 5], scale: [1, 1, 5], bias: [1, 1, 5],
            mean: {output: true}, inv_std: {output: true}}
  nodes:
    - {op: norm, mode: layer, x: x, scale: scale, bias: bias, epsilon: 0.125, out: y, mean: mean, inv_std: inv_std}
    - {op: norm_backward, mode: layer, x: x, dy: dy, scale: scale, epsilon: 0.125, mean: mean, inv_std: inv_std,
       out: dx, dscale: dscale, dbias: dbias}
- id: graph/rms-norm
  op: graph
  tensors: {x: [3, 2, 3], dy: [3, 2, 3], scale: [1, 2, 3], bias: [1, 2, 3],
            inv_std: {output: true}}
  nodes:
    - {op: norm, mode: rms, x: x, scale: scale, bias: bias, epsilon: 0.125, out: y, inv_std: inv_std}
    - {op: norm_backward, mode: rms, x: x, dy: dy, scale: scale, epsilon: 0.125, inv_std: inv_std,
       out: dx, dscale: dscale, dbias: dbias}
- id: graph/batch-norm
  op: graph
  tensors: {x: [3, 2, 2, 2], dy: [3, 2, 2, 2], scale: [1, 2, 1, 1], bias: [1, 2, 1, 1],
            mean: {output: true}, inv_std: {output: true}}
  nodes:
    - {op: norm, mode: batch, x: x, scale: scale, bias: bias, epsilon: 0.125, out: y, mean: mean, inv_std: inv_std}
    - {op: norm_backward, mode: batch, x: x, dy: dy, scale: scale, epsilon: 0.125, mean: mean, inv_std: inv_std,
       out: dx, dscale: dscale, dbias: dbias}
- id: graph/instance-norm
  op: graph
  tensors: {x: [2, 2, 1, 3], dy: [2, 2, 1, 3], scale: [1, 2, 1, 1], bias: [1, 2, 1, 1],
            mean: {output: true}, inv_std: {output: true}}
  nodes:
    - {op: norm, mode: instance, x: x, scale: scale, bias: bias, epsilon: 0.125, out: y, mean: mean, inv_std: inv_std}
    - {op: norm_backward, mode: instance, x: x, dy: dy, scale: scale, epsilon: 0.125, mean: mean, inv_std: inv_std,
       out: dx, dscale: dscale, dbias: dbias}
- id: graph/running-statistics
  op: graph
  tensors: {x: [3, 2, 1, 2], scale: [1, 2, 1, 1], old_mean: [1, 2, 1, 1], positive: [1, 2, 1, 1]}
  nodes:
    - {op: norm, mode: batch, x: x, scale: scale, epsilon: 0.125, momentum: 0.25, running_mean: old_mean,
       running_var: positive, out: y, new_running_mean: new_mean, new_running_var: new_var}
- id: graph/norm-inference
  op: graph
  tensors: {x: [3, 4], scale: [1, 4]}
  nodes:
    - {op: norm, mode: layer, phase: inference, x: x, scale: scale, epsilon: 0.5, out: y}
- id: graph/attention
  op: graph
  tensors: {q: [2, 2, 3, 2], k: [2, 1, 4, 2], v: [2, 1, 4, 3], keys: {shape: [2, 1, 1, 1], values: [2, 4]}}
  nodes:
    - {op: attention, q: q, k: k, v: v, out: unscaled}
    - {op: attention, q: q, k: k, v: v, scale: 0.75, kv_lengths: keys, out: y, stats: stats}
- {id: add/rows, op: add, shape: [3, 4]}
- {id: add/channels, op: add, shape: [2, 3, 2, 2]}
- {id: add/channels-last, op: add, shape: [2, 3, 2, 2], layout: nhwc}
- {id: add/volume, op: add, shape: [2, 2, 2, 1, 3]}
- {id: add/whole, op: add, shape: [2, 3, 2], bias: [2, 3, 2]}
- {id: add/one-number, op: add, shape: [2, 3, 2], bias: [1, 1, 1]}
- {id: add/image, op: add, shape: [2, 2, 2, 3], bias: [1, 1, 2, 3], layout: nhwc}
- {id: add/samples, op: add, shape: [3, 2, 2], bias: [3, 1, 2]}
- {id: add/factors, op: add, shape: [2, 3, 2], alpha: 0.75, beta: -1.5}
- {id: add/overwrites, op: add, shape: [2, 3, 2], alpha: 2, beta: 0}
