# Public reports of reduction failures, each beside a neighbour that works.
id: reduce/argmax-of-one
title: An arg-max over an axis of size 1 is refused, since nothing shrinks
source: https://github.com/microsoft/onnxruntime/issues/6482
shows: limit
tags: [report, boundary]
op: reduce
shape: [32, 1]
axes: [1]
function: max
indices: true
expect: BAD_PARAM
---
id: reduce/argmax-of-two
title: An arg-max over an axis of size 2 works
source: https://github.com/microsoft/onnxruntime/issues/6482
tags: [report, boundary, smoke]
op: reduce
shape: [32, 2]
axes: [1]
function: max
indices: true
---
id: reduce/huge-workspace
title: A mean for each channel asks for a workspace as large as its input
source: https://github.com/microsoft/onnxruntime/issues/10099
note: The values are right; the workspace is 1 GiB.
tags: [report, large]
op: reduce
shape: [2, 128, 1024, 1024]
axes: [0, 2, 3]
function: mean
---
id: reduce/channel-mean
title: The axes of reduce/huge-workspace on small images
source: https://github.com/microsoft/onnxruntime/issues/10099
note: The report's images are cut from 1,024 to 32 a side.
tags: [report]
op: reduce
shape: [2, 128, 32, 32]
axes: [0, 2, 3]
function: mean
