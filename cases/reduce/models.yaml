# Reductions in well-known models.
id: reduce/resnet50-pool
title: ResNet-50's global average pool
note: The batch is assumed.
tags: [model]
op: reduce
shape: [8, 2048, 7, 7]
axes: [2, 3]
function: mean
---
id: reduce/resnet50-top1
title: ResNet-50's predicted class
note: The batch is assumed.
tags: [model]
op: reduce
shape: [64, 1000]
axes: [-1]
function: max
indices: true
---
id: reduce/gnmt-greedy
title: GNMT's likeliest next word piece
note: The batch is assumed.
tags: [model]
op: reduce
shape: [8, 32000]
axes: [-1]
function: max
indices: true
---
id: reduce/gnmt-gradient-norm
title: The norm of one GNMT weight matrix's gradient, for clipping
tags: [model]
op: reduce
shape: [4096, 1024]
axes: [0, 1]
function: norm2
