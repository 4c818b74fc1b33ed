# ONNX Runtime's ReduceSum: failure 5000 from cudnnReduceTensor on a V100.
id: reduce/onnx-reducesum
title: ONNX Runtime's ReduceSum of an attention mask, cast to f32
note: >-
  A forum thread reports status 5000 on a V100, probably because cuDNN 9.11 dropped Volta. The call is on
  the path for integers, which pads the rank to 3. It gives no shape, so the mask is assumed.
tags: [founding, report, smoke]
op: reduce
shape: [1, 128, 1]
axes: [1]
pad_rank: false
data: {x: {cycle: [1, 1, 1, 0]}}
---
id: reduce/onnx-reducesum-pooling
title: The sum of token embeddings that such a mask usually goes with
note: The shape is assumed.
tags: [founding, report]
op: reduce
shape: [4, 128, 384]
axes: [1]
pad_rank: false
