# Both sides of each limit of cudnnReduceTensor.
id: reduce/bf16
title: Reductions refuse bf16
shows: limit
tags: [boundary]
op: reduce
shape: [6, 40, 5]
axes: [1]
dtype: bf16
expect: NOT_SUPPORTED
---
id: reduce/rank-2
title: A descriptor of two dimensions is refused
shows: mistake
tags: [boundary]
op: reduce
shape: [8, 16]
axes: [1]
pad_rank: false
expect: BAD_PARAM
---
id: reduce/rank-2-padded
title: Two dimensions work once padded with ones
tags: [boundary, smoke]
op: reduce
shape: [8, 16]
axes: [1]
---
id: reduce/rank-9
title: Nine dimensions are refused
shows: limit
tags: [boundary]
op: reduce
shape: [2, 2, 2, 2, 2, 2, 2, 2, 2]
axes: [1, 4, 7]
expect: NOT_SUPPORTED
---
id: reduce/rank-8
title: Eight dimensions are the most that work
tags: [boundary]
op: reduce
shape: [2, 2, 2, 2, 2, 2, 2, 2]
axes: [1, 4, 7]
---
id: reduce/past-2g-elements
title: A tensor of 3 x 2^30 elements is refused
shows: limit
tags: [boundary, large]
op: reduce
shape: [3, 1024, 1024, 1024]
axes: [3]
dtype: f16
expect: NOT_SUPPORTED
---
id: reduce/1g-elements
title: A tensor of 2^30 elements is within the limit
tags: [boundary, large]
op: reduce
shape: [1, 1024, 1024, 1024]
axes: [3]
dtype: f16
---
id: reduce/long-sum
title: A million positive terms drift if they are added one by one
tags: [boundary]
op: reduce
shape: [1048576]
axes: [0]
data: {x: {uniform: [0, 1]}}
---
id: reduce/long-sum-f16
title: A sum of ones stalls at 2,048 if it is kept in f16
tags: [boundary]
op: reduce
shape: [2, 5000]
axes: [1]
dtype: f16
data: {x: {constant: 1}}
