# Public reports of batch-norm failures, each beside a neighbour that works.
id: batchnorm/inference-65536
title: Spatial inference refuses a batch of 65,536
source: https://github.com/pytorch/pytorch/issues/19911
shows: limit
tags: [report, boundary]
op: batchnorm
shape: [65536, 1, 1, 1]
pass: inference
expect: NOT_SUPPORTED
---
id: batchnorm/inference-65535
title: 65,535 is the largest batch that spatial inference takes
source: https://github.com/pytorch/pytorch/issues/19911
tags: [report, boundary]
op: batchnorm
shape: [65535, 1, 1, 1]
pass: inference
---
id: batchnorm/inference-70000
title: Inference over 70,000 rows of features meets the same limit
source: https://github.com/microsoft/onnxruntime/issues/17406
shows: limit
tags: [report, boundary]
op: batchnorm
shape: [70000, 16]
pass: inference
expect: NOT_SUPPORTED
---
id: batchnorm/past-2g-elements
title: A tensor of more than 2^31 elements is refused
source: https://github.com/pytorch/pytorch/issues/51776
shows: limit
tags: [report, boundary, large]
op: batchnorm
shape: [70, 32, 100, 100, 100]
dtype: f16
expect: NOT_SUPPORTED
---
id: batchnorm/tall
title: Rows of features, reported 12 times slower than batchnorm/tall-as-images
source: https://github.com/pytorch/pytorch/issues/38915
tags: [report]
op: batchnorm
shape: [125000, 50]
---
id: batchnorm/tall-as-images
title: As many elements and channels as batchnorm/tall, shaped as images
source: https://github.com/pytorch/pytorch/issues/38915
tags: [report]
op: batchnorm
shape: [50, 50, 50, 50]
---
id: batchnorm/unbiased-variance
title: With five values a channel, the unbiased running variance is a quarter above the biased
source: https://github.com/apache/mxnet/issues/21111
tags: [report, smoke]
op: batchnorm
shape: [1, 6, 5]
epsilon: 1e-3
