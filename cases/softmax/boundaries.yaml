# Sizes at which a launch may run out of threads or blocks.
id: softmax/row-lengths
title: Rows on both sides of a warp and of a block of threads
tags: [boundary]
op: softmax
matrix: {shape: [[3, 32], [3, 33], [3, 1024], [3, 1025]]}
---
id: softmax/batch-65535
title: The largest batch that fits a launch's second dimension
tags: [boundary]
op: softmax
shape: [65535, 3]
---
id: softmax/batch-65536
title: A batch past a launch's second dimension
tags: [boundary]
op: softmax
shape: [65536, 3]
---
id: softmax/channels-last-5d-f64
title: A 5-D f64 tensor with its channels last is mostly left unwritten
shows: defect
tags: [boundary]
op: softmax
shape: [1, 3, 4, 4, 3]
layout: nhwc
dtype: f64
pass: forward
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: y, kind: unwritten}
    - {tensor: y, kind: value, error: 1}
---
id: softmax/channels-last-5d-513
title: From 513 channels, a 5-D tensor with its channels last is partly left unwritten in the other types too
shows: defect
tags: [boundary]
op: softmax
shape: [1, 513, 1, 1, 2]
layout: nhwc
pass: forward
known:
  verdict: wrong
  seen: [9.14.0, 9.19.0]
  symptoms:
    - {tensor: y, at: [all, all, all, all, 1], kind: unwritten}
---
id: softmax/channels-last-5d-512
title: With 512 channels, all of it is written
tags: [boundary]
op: softmax
shape: [1, 512, 1, 1, 2]
layout: nhwc
pass: forward
