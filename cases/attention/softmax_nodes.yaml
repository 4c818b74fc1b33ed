# Attention as frameworks describe it from cuDNN 9.21: with softmax and band-mask nodes, and one node for the forward pass.
- <<: &layer {op: attention, batch: 2, heads: 4, kv_heads: 2, q_len: 150, kv_len: 150, head_size: 64}
  id: attention/nested-causal
  title: A causal mask in the one node's subgraph, as in a Llama's training
  tags: [sample]
  form: unified
  mask: causal
- <<: *layer
  id: attention/nested-masks
  title: Each diagonal and a window, with and without padding, in both forms
  q_len: 40
  kv_len: 72
  softmax_nodes: true
  window: 24
  matrix: {form: [unified, composite], mask: [causal, causal_bottom_right], kv_lengths: [none, [72, 51]]}
- <<: *layer
  id: attention/nested-bias
  title: A bias in the subgraph, as in padded training
  form: unified
  bias: [2, 1, 150, 150]
  matrix: {pass: [backward, inference]}
- <<: *layer
  id: attention/nested-dropout
  title: Dropout inside the one node
  form: unified
  dropout: 0.25
  matrix: {mask: [none, causal]}
