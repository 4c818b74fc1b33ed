{op: conv, shape: [1, 4, 9, 9], filters: 2, kernel: [3, 2], stride: 2, padding: 1, dilation: 2, groups: 2, engine: all}
