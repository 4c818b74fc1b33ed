# The batch norm that failed on a Tesla K80, and CorrNet's.
id: batchnorm/k80
title: A training batch norm like the one that failed on a Tesla K80
note: >-
  A forum thread reports EXECUTION_FAILED with torch 1.12.0+cu113 and driver 470; the cause is unknown. It
  gives no shape, so this one is assumed.
tags: [founding, report, smoke]
op: batchnorm
shape: [8, 64, 16, 16]
---
id: batchnorm/k80-inference
title: The batch norm of batchnorm/k80 in evaluation mode
note: The report names neither the shape nor the mode.
tags: [founding, report]
op: batchnorm
shape: [8, 64, 16, 16]
pass: inference
---
id: batchnorm/corrnet-temporal
title: The batch norms after CorrNet's two temporal convolutions
source: https://discuss.pytorch.org/t/cudnn-error-cudnn-status-execution-failed/217297
note: The shapes come from CorrNet's code and data, at its default batch.
tags: [founding, report]
op: batchnorm
matrix: {shape: [[2, 1024, 120], [2, 1024, 56]]}
---
id: batchnorm/corrnet-stem
title: The batch norm after CorrNet's first 3-D convolution
source: https://discuss.pytorch.org/t/cudnn-error-cudnn-status-execution-failed/217297
note: The shape comes from CorrNet's code and data, at its default batch.
tags: [report, large]
op: batchnorm
shape: [2, 64, 124, 112, 112]
---
id: batchnorm/corrnet-stem-short
title: CorrNet's first batch norm, on two frames
source: https://discuss.pytorch.org/t/cudnn-error-cudnn-status-execution-failed/217297
note: The 124 frames of batchnorm/corrnet-stem are cut to 2, at the reporter's batch of 1.
tags: [founding, report]
op: batchnorm
shape: [1, 64, 2, 112, 112]
