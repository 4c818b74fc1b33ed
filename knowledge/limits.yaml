# cuDNN's limits. docs/reference/defects.md shows these rows, and says what their keys mean. The cases are the evidence.

- cases: [attention/head-size-4, attention/head-size-60]
  what: "the head size must be a multiple of 8"
  symptom: NOT_SUPPORTED
  when: {head_size: {modulo: 8}}
  workarounds:
    - {action: "Pad the heads of q and k with zeros to a multiple of 8, and keep the old scale.", pad: head_size, to: 8}

- cases: [attention/v-head-size-60]
  what: "the values' head size must be a multiple of 8"
  symptom: NOT_SUPPORTED
  when: {v_head_size: {modulo: 8}}
  workarounds:
    - {action: "Pad the heads of v with zeros to a multiple of 8.", pad: v_head_size, to: 8}

- cases: [attention/one-row-bias, attention/key-bias]
  what: "a bias that all queries share gives wrong gradients, with no refusal; the documents promise no such shape"
  symptom: wrong
  tensors: [dq, dk, dv]
  when: {"bias[2]": 1, q_len: {from: 2}, pass: backward}
  workarounds:
    - Expand the bias so that it has a row for each query.

- cases: [attention/head-size-264-backward]
  what: "the backward pass takes no head size past 256"
  symptom: NOT_SUPPORTED
  when: {head_size: {from: 257}, pass: backward}
  workarounds:
    - Use heads of at most 256 features.

- cases: [batchnorm/inference-65536, batchnorm/inference-70000]
  what: "batch norm in inference takes a batch of at most 65,535"
  source: https://github.com/pytorch/pytorch/issues/19911
  symptom: NOT_SUPPORTED
  when: {"shape[0]": {from: 65_536}, pass: inference}
  workarounds:
    - {action: "Split the batch into parts of at most 65,535.", cap: "shape[0]", to: 65_535}

- cases: [batchnorm/past-2g-elements]
  what: "batch norm takes fewer than 2^31 elements"
  source: https://github.com/pytorch/pytorch/issues/51776
  symptom: NOT_SUPPORTED
  when: {elements: {from: 2_147_483_648}}
  workarounds:
    - Make the batch smaller, or normalise the channels in groups.

- cases: [ctc/labels-256]
  what: "CTC's deterministic algorithm takes at most 255 labels in a sample"
  source: https://github.com/pytorch/pytorch/issues/53505
  symptom: NOT_SUPPORTED
  when: {label_lengths: {from: 256}, algo: deterministic}
  workarounds:
    - Keep each label to at most 255 symbols, or use the nondeterministic algorithm.

- cases: [ctc/labels-2048]
  what: "CTC's nondeterministic algorithm takes fewer than 2,048 labels in a sample"
  symptom: NOT_SUPPORTED
  when: {label_lengths: {from: 2048}}
  workarounds:
    - Cut the samples into shorter ones.

- cases: [ctc/time-70000]
  what: "CTC refuses 70,000 time steps"
  symptom: NOT_SUPPORTED
  when: {time: {from: 70_000}}
  workarounds:
    - Cut the samples into shorter ones.

- cases: [ctc/classes-12000]
  what: "CTC's nondeterministic algorithm refuses 12,000 classes"
  symptom: NOT_SUPPORTED
  when: {classes: {from: 12_000}, algo: nondeterministic}
  workarounds:
    - {action: "Use the deterministic algorithm.", with: algo=deterministic}

- cases: [ctc/half-precision]
  what: "CTC refuses the 16-bit types"
  symptom: NOT_SUPPORTED
  when: {dtype: [f16, bf16]}
  workarounds:
    - {action: "Convert the log-probabilities to f32 first.", without: dtype}

- cases: [grid_sample/bf16]
  what: "the grid sampler refuses bf16"
  symptom: BAD_PARAM
  when: {dtype: bf16}
  workarounds:
    - {action: "Convert the input and the grid to f32 first.", without: dtype}

- cases: [reduce/bf16]
  what: "reductions refuse bf16"
  symptom: NOT_SUPPORTED
  when: {dtype: bf16}
  workarounds:
    - {action: "Convert the input to f32 first.", without: dtype}

- cases: [reduce/rank-9]
  what: "a reduction takes at most 8 dimensions"
  symptom: NOT_SUPPORTED
  when: {"shape[8]": {from: 1}}
  workarounds:
    - Merge neighbouring axes that are both reduced, or both kept.

- cases: [reduce/past-2g-elements]
  what: "a reduction takes fewer than 2^31 elements"
  symptom: NOT_SUPPORTED
  when: {elements: {from: 2_147_483_648}}
  workarounds:
    - Reduce the tensor in parts.

- cases: [reduce/argmax-of-one]
  what: "a reduction in which no axis shrinks is refused"
  source: https://github.com/microsoft/onnxruntime/issues/6482
  symptom: BAD_PARAM
  workarounds:
    - Skip the reduction where its axes have size 1.

- cases: [rnn/time-65536, rnn/long-lstm]
  what: "an RNN takes at most 65,535 time steps"
  source: https://github.com/pytorch/pytorch/issues/133751
  symptom: NOT_SUPPORTED
  when: {time: {from: 65_536}}
  workarounds:
    - {action: "Feed the sequence in segments of at most 65,535 steps, and pass the state from each to the next.", cap: time, to: 65_535}

- cases: [rnn/persist-small-190]
  what: "with 190 hidden features, `persist_small` refuses the backward pass"
  symptom: NOT_SUPPORTED
  when: {algo: persist_small, hidden_size: {from: 190}, pass: backward}
  workarounds:
    - {action: "Use the standard algorithm.", without: algo}

- cases: [rnn/persist-f64, rnn/persist-no-bias, rnn/persist-projection]
  what: "the persistent RNN algorithms take no f64, no projection and no missing bias"
  symptom: NOT_SUPPORTED
  when: {algo: [persist_static, persist_dynamic, persist_small]}
  workarounds:
    - {action: "Use the standard algorithm.", without: algo}
