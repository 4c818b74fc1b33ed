# Every CTC option, on small shapes.
id: ctc/calls
title: Each call and algorithm has its own kernels in each type
note: f64 works, though cuDNN's documents allow f32 only.
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
matrix: {api: [host, device], algo: [deterministic, nondeterministic], dtype: [f32, f64]}
---
id: ctc/cost-only
title: A null gradient asks for the costs alone
tags: [smoke]
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
pass: forward
matrix: {api: [host, device]}
---
id: ctc/probabilities
title: Given probabilities, the costs are right
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
input: probabilities
pass: forward
matrix: {api: [host, device]}
---
id: ctc/ragged
title: Each sample stops at its own length
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
input_lengths: [24, 3, 17]
matrix: {api: [host, device], algo: [deterministic, nondeterministic]}
---
id: ctc/repeats
title: Repeated labels need a blank between them
op: ctc
time: 16
batch: 2
classes: 4
label_lengths: [5, 4]
labels: [1, 1, 2, 2, 1, 3, 3, 3, 3]
matrix: {algo: [deterministic, nondeterministic]}
---
id: ctc/roomy-descriptor
title: A max_label_length above the longest label changes nothing
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
api: device
max_label_length: 255
---
id: ctc/peaked
title: Confident logits push most paths below the range of f32
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
data: {x: {normal: [0, 8]}}
---
id: ctc/shifted
title: Logits near 100 overflow a softmax that does not subtract the maximum
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
data: {x: {normal: [100, 1]}}
---
id: ctc/flat
title: Equal logits make the cost a count of alignments
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
data: {x: {constant: 0}}
---
id: ctc/offset
title: Activations and gradient that start one element into their buffers
op: ctc
time: 24
batch: 3
classes: 11
label_lengths: [6, 1, 4]
offset: {x: 1, dx: 1}
---
id: ctc/warp-edges
title: Labels whose 2L + 1 states fall on each side of 32 and 64 threads
op: ctc
time: 80
batch: 4
classes: 33
label_lengths: [15, 16, 31, 32]
matrix: {algo: [deterministic, nondeterministic]}
