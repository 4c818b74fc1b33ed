# cuDNN's defects. docs/reference/defects.md shows these rows, and says what their keys mean. The cases are the evidence.

- cases: [attention/nan-dq, attention/nan-dq-no-bias]
  what: "`dq` is NaN when `kv_len` % 128 is 64 and a row's log-sum-exp is below about -88. Up to 9.15.0 cudnn-frontend hides it with a padding mask, so frameworks show it only later"
  source: https://github.com/pytorch/pytorch/issues/196678
  symptom: nan
  tensors: [dq]
  when: {kv_len: {modulo: 128, is: 64}, pass: backward}
  needs_data: true
  workarounds:
    - {action: "Pad the keys and values to a multiple of 128 positions, and mask the padding.", pad: kv_len, to: 128}

- cases: [attention/two-keys-low-scores]
  what: "with two keys and a row whose log-sum-exp is below about -88, the gradients are NaN"
  source: https://github.com/NVIDIA/cudnn-frontend/issues/160
  fixed_in: 9.15.1
  symptom: nan
  # Longer cases shrink to these. A wider rule would blame it for other NaNs in frameworks, which pad the keys.
  when: {kv_len: [1, 2], pass: backward}
  needs_data: true
  workarounds:
    - {action: "Pad the keys and values to a multiple of 128 positions, and mask the padding.", pad: kv_len, to: 128}

- cases: [attention/one-query-low-scores]
  what: "with one query whose log-sum-exp is below about -88, `dk` and `dv` are NaN"
  source: https://github.com/NVIDIA/cudnn-frontend/issues/1072
  symptom: nan
  tensors: [dk, dv]
  when: {q_len: 1, pass: backward}
  needs_data: true
  workarounds:
    - Keep the backward pass of single queries away from cuDNN.

- cases: [attention/ragged-decode-stats, attention/ragged-decode-compile]
  what: "with one ragged query, `stats` is written only for the first head of each group"
  source: https://github.com/NVIDIA/cudnn-frontend/issues/1083
  symptom: wrong
  tensors: [stats]
  when: {q_len: 1, ragged: true}
  workarounds:
    - {action: "Use padded tensors in place of ragged ones for single queries.", without: ragged}

- cases: [attention/ragged-wide-keys]
  what: "with ragged keys of 240 or 248 features and values of 88 or 128, `dq` and `dk` stop at feature 128"
  symptom: wrong
  tensors: [dq, dk]
  when: {ragged: true, head_size: {from: 136}, v_head_size: {given: true}}
  workarounds:
    - {action: "Pad the values to the head size of the keys.", without: v_head_size}

- cases: [attention/ragged-head-192]
  what: "with ragged heads of 192 features, `dq` and `dk` stop at feature 128"
  symptom: wrong
  tensors: [dq, dk, dv]
  when: {ragged: true, head_size: {from: 136}, pass: backward}
  workarounds:
    - {action: "Use padded tensors in place of ragged ones for heads past 128 features.", without: ragged}

- cases: [attention/wide-keys-bias-gradient]
  what: "with keys of 152 features, values of 128 and a bias's gradient, the backward pass writes past its workspace"
  symptom: wrong
  tensors: [backward_workspace]
  when: {bias_gradient: true, head_size: {from: 136}, v_head_size: 128}
  workarounds:
    - {action: "Pad the keys to 192 features, or the values to the head size of the keys.", without: v_head_size}

- cases: [attention/bias-past-2g-elements]
  what: "with a bias and its gradient of more than 2^31 elements, the call hits an illegal address"
  source: https://github.com/openxla/xla/issues/36454
  symptom: CUDA_ERROR_ILLEGAL_ADDRESS
  when: {bias_gradient: true, "bias[2]": {from: 32_768}, "bias[3]": {from: 32_768}}
  workarounds:
    - Split the batch or the queries, so that the bias has fewer than 2^31 elements.

- cases: [attention/one-query-dropout-512]
  what: "with one query, dropout and more than 256 keys, a graph that outputs its mask may hit an illegal address"
  symptom: CUDA_ERROR_ILLEGAL_ADDRESS
  when: {q_len: 1, kv_len: {from: 257}, dropout: {given: true}}
  workarounds:
    - Keep dropout on single queries away from cuDNN, as PyTorch does.

- cases: [attention/one-query-dropout-257]
  what: "with one query, dropout and more than 256 keys, most of the mask is never written, and with low scores `stats` is -inf"
  symptom: wrong
  when: {q_len: 1, kv_len: {from: 257}, dropout: {given: true}}
  workarounds:
    - Keep dropout on single queries away from cuDNN, as PyTorch does.

- cases: [attention/sink-gradient-with-dropout]
  what: "with dropout, `dsink` is the right one times the share that is kept"
  symptom: wrong
  tensors: [dsink]
  when: {sink: true, dropout: {given: true}}
  workarounds:
    - "Divide the sink's gradient by 1 - p, for as long as this release is in use."

- cases: [attention/one-query-one-head]
  also: [attention/sample-without-queries]
  what: "with one sample, one head and one query, making the backward plan crashes the process"
  source: https://github.com/NVIDIA/cudnn-frontend/issues/1071
  symptom: crash
  call: cudnnBackendGetAttribute
  when: {batch: 1, heads: 1, q_len: 1, pass: backward}
  workarounds:
    - Keep the backward pass of single queries away from cuDNN.

- cases: [attention/stats-layout]
  what: "the forward pass ignores the strides of `stats`"
  source: https://github.com/NVIDIA/cudnn-frontend/tree/main/include/cudnn_frontend/node
  fixed_in: 9.12.0
  symptom: wrong
  tensors: [stats]
  when: {layout: {has: stats}}
  workarounds:
    - Make `stats` dense, with its heads before its queries.

- cases: [attention/fp8-backward]
  what: "the amax of the scores' gradient can be smaller than the true one, here by 30%"
  symptom: wrong
  tensors: [dp_amax]
  when: {dtype: [fp8_e4m3, fp8_e5m2], pass: backward}
  workarounds:
    - Leave a margin of a factor of 2 in the scale that follows from it.

- cases: [attention/fp8-sink-one-query]
  what: "in fp8 with a sink and one query, a kernel that cuDNN writes does not compile"
  symptom: INTERNAL_ERROR_COMPILATION_FAILED
  call: cudnnBackendFinalize
  when: {dtype: [fp8_e4m3, fp8_e5m2], sink: true, q_len: 1, pass: backward}
  workarounds:
    - {action: "Run this attention in bf16.", with: dtype=bf16}

- cases: [attention/fp8-sink-window]
  what: "in fp8 with a sink, the kernel that cuDNN writes does not compile"
  symptom: INTERNAL_ERROR_COMPILATION_FAILED
  call: cudnnBackendFinalize
  when: {dtype: [fp8_e4m3, fp8_e5m2], sink: true}
  workarounds:
    - {action: "Run this attention in bf16.", with: dtype=bf16}

- cases: [attention/fp8-last-rows]
  what: "in fp8, `dq` is 0 for the queries past the last multiple of 16"
  symptom: wrong
  tensors: [dq]
  value: 0
  when: {dtype: [fp8_e4m3, fp8_e5m2], q_len: {modulo: 16}, pass: backward}
  workarounds:
    - {action: "Pad the queries to a multiple of 16.", pad: q_len, to: 16}

- cases: [graph/attention-f32-bias]
  what: "f16 attention takes an f32 bias, and gives wrong values or NaN"
  symptom: wrong
  workarounds:
    - Give the bias the type of the queries.

- cases: [graph/matmul-two-outputs]
  also: [graph/matmul-bias-relu]
  what: "a bias that the samples of a matmul share is right for the first alone; the others read past it"
  symptom: nan
  workarounds:
    - Repeat the bias for each sample.

- cases: [graph/pointwise-gelu-approx-tanh-backward]
  what: "the gradient of GELU's tanh form gets the first of its two terms wrong. In 9.10 that is not multiplied by `dy`"
  symptom: wrong
  when: {nodes: {has: gelu_approx_tanh_backward}}
  workarounds:
    - Use the exact GELU, or compute this gradient outside cuDNN.

- cases: [graph/pointwise-leaky-relu, graph/pointwise-clipped-relu]
  what: "straight after a matmul, the heuristic's engine 0 ignores a ReLU's slope and its upper clip"
  symptom: wrong
  when: {nodes: {has: [" slope:", " upper_clip:"]}}
  workarounds:
    - Run the activation as a graph of its own, or choose another engine.

- cases: [conv/uneven-padding-dweight]
  what: "with more or less padding after the input than before it, the weight gradient of engines 1, 4, 18 and 20 can be wrong, NaN or unwritten"
  symptom: wrong
  tensors: [dweight]
  when: {post_padding: {given: true}, pass: backward, only: [all, dweight]}
  workarounds:
    - {action: "Pad the input yourself, and give the convolution equal padding on both sides.", without: post_padding}

- cases: [conv/uneven-padding-dx, conv/uneven-padding-17-dx]
  what: "with more padding after the input than before it, engines 50 and 76 can give a wrong `dx`, and 50 writes past it. The heuristic chooses both"
  symptom: wrong
  tensors: [dx]
  when: {post_padding: {given: true}}
  workarounds:
    - {action: "Pad the input yourself, and give the convolution equal padding on both sides.", without: post_padding}

- cases: [conv/uneven-padding]
  what: "with a stride of 2 and more padding after the input than before it, the call ends the process with SIGFPE"
  symptom: crash
  call: cudnnBackendExecute
  when: {post_padding: {from: 1}, padding: 0, stride: {from: 2}}
  workarounds:
    - {action: "Pad the input yourself, and give the convolution equal padding on both sides.", without: post_padding}

- cases: [conv/offset]
  what: "engine 50 makes a plan for the weight gradient of an `x` that is aligned to 4 bytes, and then refuses to run it"
  breaks: "finalizing the plan \"checks all the attributes\", and the alignment is one"
  symptom: BAD_PARAM
  call: cudnnBackendExecute
  when: {offset: {given: true}, pass: backward, dtype: f32}
  workarounds:
    - {action: "Copy the input to an allocation of its own.", without: offset}

- cases: [conv/large-volume]
  what: "about 40% of a large bf16 volume is wrong"
  source: https://github.com/pytorch/pytorch/issues/163539
  since: 9.8.0
  fixed_in: 9.15.0
  symptom: wrong
  tensors: [y]
  when: {elements: {from: 1_000_000_000}, "shape[4]": {from: 1}, dtype: [bf16, f16]}
  workarounds:
    - Split the volume along its depth, and convolve the parts one by one.

- cases: [conv/large-depthwise]
  what: "a depthwise f16 output past 2^31 elements is never written, but for a 0 at its first position"
  source: https://github.com/pytorch/pytorch/pull/163171
  since: 9.11.0
  fixed_in: 9.15.0
  symptom: wrong
  tensors: [y]
  when: {elements: {from: 2_147_483_648}, groups: {from: 2}}
  workarounds:
    - Split the tensor into parts of fewer than 2^31 elements.

- cases: [conv/engine-72-nan, conv/engine-78-dx, conv/engine-70-dweight, conv/all-engines-nchw]
  what: "with few channels in NCHW, these engines give wrong values or NaN"
  symptom: wrong
  when: {engine: [70, 72, 78], layout: nchw}
  workarounds:
    - {action: "Put the channels last in memory.", with: layout=nhwc}

- cases: [conv/negative-overflow, conv/negative-overflow-3d]
  what: "in f16, engine 47 gives 0 for an output that should be minus infinity. The heuristic chooses it for three or four input channels"
  symptom: wrong
  tensors: [y]
  value: 0
  expected_below: -65000
  needs_data: true
  when: {dtype: f16}
  workarounds:
    - {action: "Run this convolution in bf16 or f32.", with: dtype=bf16}

- cases: [conv/engine-69-dweight]
  what: "engine 69's f32 weight gradient is wrong"
  symptom: wrong
  tensors: [dweight]
  when: {engine: 69}
  workarounds:
    - {action: "Keep engine 69 from being chosen for weight gradients.", without: engine}

- cases: [conv/engine-71-unwritten]
  what: "with an f32 output of one position, engine 71 leaves later samples unwritten"
  symptom: wrong
  tensors: [y]
  when: {engine: 71}
  workarounds:
    - {action: "Keep engine 71 from being chosen for the forward pass.", without: engine}

- cases: [conv/engine-71-misaligned]
  what: "with two groups of few f32 channels, engine 71 hits a misaligned address"
  symptom: CUDA_ERROR_MISALIGNED_ADDRESS
  when: {engine: 71, groups: {from: 2}}
  workarounds:
    - {action: "Keep engine 71 from being chosen for the forward pass.", without: engine}

- cases: [conv/engine-71-gaps]
  what: "with an f32 input of one position and gaps between its samples, engine 71 gives 0 for later samples"
  symptom: wrong
  tensors: [y]
  when: {engine: 71, strides: {given: true}}
  workarounds:
    - {action: "Make the input contiguous.", without: strides}

- cases: [conv/engine-67-misaligned]
  what: "engine 67's weight gradient hits a misaligned address where an f32 `x` or `dy` is not aligned to 16 bytes"
  symptom: CUDA_ERROR_MISALIGNED_ADDRESS
  when: {dtype: f32, offset: {given: true}}
  workarounds:
    - {action: "Copy that tensor to an allocation of its own.", without: offset}

- cases: [conv/engine-71-batch-65536]
  what: "EXECUTION_FAILED from engine 71, from a batch of 65,536"
  breaks: "no limit on the batch is stated, and finalizing the plan \"checks all the attributes\""
  symptom: EXECUTION_FAILED
  when: {"shape[0]": {from: 65_536}, engine: 71}
  workarounds:
    - {action: "Split the batch into parts of at most 65,535.", cap: "shape[0]", to: 65_535}

- cases: [conv/engine-84-batch-65536]
  what: "EXECUTION_FAILED from engine 84's data gradient, from a batch of 65,536"
  breaks: "no limit on the batch is stated, and finalizing the plan \"checks all the attributes\""
  symptom: EXECUTION_FAILED
  when: {"shape[0]": {from: 65_536}, engine: 84}
  workarounds:
    - {action: "Split the batch into parts of at most 65,535.", cap: "shape[0]", to: 65_535}

- cases: [conv/batch-131070]
  what: "EXECUTION_FAILED from the heuristic's engine, from a batch of 131,070"
  breaks: "no limit on the batch is stated, and finalizing the plan \"checks all the attributes\""
  symptom: EXECUTION_FAILED
  when: {"shape[0]": {from: 131_070}}
  workarounds:
    - {action: "Split the batch into parts of at most 65,535.", cap: "shape[0]", to: 65_535}

- cases: [attention/batch-65536, attention/batch-66000]
  what: "EXECUTION_FAILED from a batch of 65,536"
  breaks: "no limit on the batch is stated, and finalizing the plan \"checks all the attributes\""
  symptom: EXECUTION_FAILED
  when: {batch: {from: 65_536}}
  workarounds:
    - {action: "Split the batch into parts of at most 65,535.", cap: batch, to: 65_535}

- cases: [attention/heads-65536, attention/heads-66000]
  what: "EXECUTION_FAILED from 65,536 heads"
  breaks: "no limit on the batch is stated, and finalizing the plan \"checks all the attributes\""
  symptom: EXECUTION_FAILED
  when: {heads: {from: 65_536}}
  workarounds:
    - {action: "Split the heads into parts of at most 65,535.", cap: heads, to: 65_535}

- cases: [pool/channels-65536, pool/channels-65537]
  what: "EXECUTION_FAILED from the backward pass, from 65,536 channels"
  breaks: "a shape that it cannot take should give NOT_SUPPORTED"
  symptom: EXECUTION_FAILED
  when: {"shape[1]": {from: 65_536}, pass: backward}
  workarounds:
    - {action: "Split the channels into parts of at most 65,535.", cap: "shape[1]", to: 65_535}

- cases: [softmax/channels-last-5d-f64]
  what: "success, with most of the output unwritten"
  breaks: "a shape that it cannot take should give NOT_SUPPORTED"
  symptom: wrong
  when: {"shape[4]": {from: 1}, layout: nhwc, dtype: f64}
  workarounds:
    - {action: "Put the channels first in memory.", without: layout}

- cases: [softmax/channels-last-5d-513]
  what: "with five axes and from 513 channels, which are last in memory, part of the output is unwritten in f32, f16 and bf16 too"
  breaks: "a shape that it cannot take should give NOT_SUPPORTED"
  symptom: wrong
  when: {"shape[4]": {from: 2}, "shape[1]": {from: 513}, layout: nhwc}
  workarounds:
    - {action: "Put the channels first in memory.", without: layout}

- cases: [ctc/batch-65536, ctc/batch-65536-smallest, ctc/batch-70000]
  what: "EXECUTION_FAILED from a batch of 65,536, with either call and either algorithm"
  breaks: "the call's limits are listed, and none is on the batch"
  symptom: EXECUTION_FAILED
  when: {batch: {from: 65_536}}
  workarounds:
    - {action: "Split the batch into parts of at most 65,535.", cap: batch, to: 65_535}

- cases: [ctc/empty-label, ctc/empty-label-many-classes, ctc/all-labels-empty]
  what: "a sample with no labels gets a wrong cost, and a wrong gradient for its blank"
  breaks: "the call \"returns the CTC costs and gradients\", and bounds a label's length only from above"
  source: https://github.com/pytorch/pytorch/issues/21680
  symptom: wrong
  when: {label_lengths: 0}
  workarounds:
    - {action: "Leave out the samples with no labels. The cost of one is minus the sum of its blank's log-probabilities.", without: label_lengths}

- cases: [ctc/unlikely-label]
  what: "a label whose probability underflows f32 gets an infinite cost; the true one is 110"
  breaks: "the call \"returns the CTC costs and gradients\", and bounds a label's length only from above; no range is stated for the logits"
  symptom: wrong
  tensors: [cost, dx]
  value: [.inf, 0]
  needs_data: true
  workarounds:
    - Clamp the log-probabilities from below at -80.

- cases: [ctc/unlikely-blank, ctc/masked-blank]
  what: "where the blank's probability is 0 in f32, the label's gradient is 1 instead of 0"
  breaks: "the output is \"the gradient with respect to the activation\""
  symptom: wrong
  tensors: [dx]
  value: 1
  needs_data: true
  workarounds:
    - Clamp the log-probabilities from below at -80, and mask with that in place of -inf.

- cases: [reduce/max-of-minus-infinity, reduce/min-of-infinity]
  what: "the extreme of infinities is the largest finite number"
  breaks: "the op is \"a maximum comparison\", and infinities are not excluded"
  symptom: wrong
  tensors: [y]
  value: [-3.4028235e38, 3.4028235e38]
  needs_data: true
  when: {function: [min, max]}
  workarounds:
    - Use a large finite number in place of an infinity.

- cases: [reduce/argmax-of-overflowed-halves, reduce/argmin-of-overflowed-halves]
  what: "in f16 the extreme of infinities is right, and its index is -1"
  breaks: "indices are \"relative to the dimensions being reduced\""
  symptom: wrong
  tensors: [indices]
  value: -1
  when: {dtype: f16}
  needs_data: true
  workarounds:
    - Use a large finite number in place of an infinity, or reduce in f32.

- cases: [reduce/prod-nonzero-underflow, reduce/prod-nonzero-tiny]
  what: "a partial product that underflows is skipped as a zero, so 10^-71 comes out as 1"
  breaks: "the op leaves out \"elements of value zero\", and a partial product is no element"
  symptom: wrong
  tensors: [y]
  when: {function: prod_nonzero}
  workarounds:
    - Add up the logarithms of the magnitudes in place of multiplying.

- cases: [reduce/transposed-input]
  also: [reduce/strides]
  what: "an input whose axes lie in reverse order in memory gets wrong sums"
  symptom: wrong
  tensors: [y]
  workarounds:
    - {action: "Make the input contiguous.", without: strides}
