op: batchnorm
shape: [1_024, 3, 2]
offset: {x: 1}
matrix: {dtype: [half, f32], data: [{x: {normal: [0, 3]}}, {dy: {cycle: [.nan, -.inf]}}]}
---
{op: reduce, shape: [2, 2], axes: [-1], strides: [1, 2], data: {x: {values: [1, 2, 3, 4]}}, expect: BAD_PARAM}
