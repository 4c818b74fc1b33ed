# Right results whose errors are unusually large. Each guards one part of the limits.
id: conv/four-million-terms
title: Tensor cores cut their terms off, so a sum of four million shrinks by 0.4%
tags: [boundary, large]
op: conv
shape: [16, 1024, 67, 67]
filters: 32
kernel: 63
dtype: bf16
layout: nhwc
pass: forward
---
id: conv/unsplit-weight-gradient
title: Engine 23 adds up a weight gradient's 2.5 million terms in one tensor-core accumulator
tags: [boundary, large]
only_on: [9.0]
op: conv
shape: [1, 8, 8, 480, 640]
filters: 1
kernel: 3
padding: 1
engine: 23
only: dweight
---
id: conv/unnoted-fft
title: For a 1 x 1 filter, engine 4 errs as an FFT does, and has no note that says so
tags: [boundary]
only_on: [9.0]
op: conv
shape: [2, 1, 9, 9]
filters: 1
kernel: 1
engine: 4
pass: forward
---
# The heuristic's engines for these keep parts of their sums in 16 bits on some releases, with no note to say so.
- {id: conv/narrow-parts-strided, title: A strided 1x1 filter in bf16, op: conv, shape: [7, 384, 1, 10], filters: 341, kernel: 1, stride: 2, dtype: bf16}
- {id: conv/narrow-parts-depthwise, title: A depthwise 5x5 filter in f16, op: conv, shape: [32, 144, 59, 59], filters: 144, kernel: 5, stride: 2, groups: 144, layout: nhwc, dtype: f16}
- {id: conv/narrow-parts-wide-filter, title: A filter as high as its image, op: conv, shape: [1, 2, 11, 48], filters: 69, kernel: [11, 16], dtype: bf16}
- {id: conv/narrow-parts-few-filters, title: Many channels and few filters, op: conv, shape: [8, 1024, 712], filters: 29, kernel: 1, layout: nhwc, dtype: bf16}
