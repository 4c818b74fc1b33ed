# Sizes and data at the edge of what batch norm can do.
id: batchnorm/training-2100000
title: Spatial training takes a batch far past the limit of inference
tags: [boundary]
op: batchnorm
shape: [2100000, 1, 1, 1]
---
id: batchnorm/large-mean
title: A mean of 1,000 with deviation 0.1 defeats a variance taken from the sum of squares
tags: [boundary]
op: batchnorm
shape: [16, 8, 14, 14]
data: {x: {normal: [1000, 0.1]}}
matrix: {layout: [nchw, nhwc]}
---
id: batchnorm/constant-input
title: With no variance, epsilon alone keeps the result finite
tags: [boundary]
op: batchnorm
shape: [4, 3, 8, 8]
data: {x: {constant: 2}}
---
id: batchnorm/two-values
title: Two values a channel are the fewest that have an unbiased variance
tags: [boundary]
op: batchnorm
shape: [2, 5]
---
id: batchnorm/zero-epsilon
title: An epsilon of 0 is the least that cuDNN allows
tags: [boundary]
op: batchnorm
shape: [4, 6, 5, 7]
epsilon: 0
---
id: batchnorm/unpadded-rank
title: Batch norm refuses three dimensions unless the caller pads them
shows: mistake
tags: [boundary]
op: batchnorm
shape: [4, 6, 5]
pad_rank: false
expect: BAD_PARAM
