# ResNet-50's 23 distinct convolutions, with the stride on the 3 x 3 ones. The batch of 2 is assumed.
id: conv/resnet50-stem
title: ResNet-50's stem, with only three input channels
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 3, 224, 224]
filters: 64
kernel: 7
stride: 2
padding: 3
---
id: conv/resnet50-stage1-entry
title: ResNet-50 stage 1 enters its first bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 64, 56, 56]
filters: 64
kernel: 1
---
id: conv/resnet50-stage1-3x3
title: ResNet-50 stage 1 filters inside a bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 64, 56, 56]
filters: 64
kernel: 3
padding: 1
---
id: conv/resnet50-stage1-widen
title: ResNet-50 stage 1 widens a bottleneck's output
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 64, 56, 56]
filters: 256
kernel: 1
---
id: conv/resnet50-stage1-narrow
title: ResNet-50 stage 1 narrows between bottlenecks
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 56, 56]
filters: 64
kernel: 1
---
id: conv/resnet50-stage2-entry
title: ResNet-50 stage 2 enters its first bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 56, 56]
filters: 128
kernel: 1
---
id: conv/resnet50-stage2-strided
title: ResNet-50 stage 2 halves the image with a 3 x 3 filter
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 128, 56, 56]
filters: 128
kernel: 3
stride: 2
padding: 1
---
id: conv/resnet50-stage2-shortcut
title: ResNet-50 stage 2's shortcut skips three pixels in four
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 56, 56]
filters: 512
kernel: 1
stride: 2
---
id: conv/resnet50-stage2-3x3
title: ResNet-50 stage 2 filters inside a bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 128, 28, 28]
filters: 128
kernel: 3
padding: 1
---
id: conv/resnet50-stage2-widen
title: ResNet-50 stage 2 widens a bottleneck's output
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 128, 28, 28]
filters: 512
kernel: 1
---
id: conv/resnet50-stage2-narrow
title: ResNet-50 stage 2 narrows between bottlenecks
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 28, 28]
filters: 128
kernel: 1
---
id: conv/resnet50-stage3-entry
title: ResNet-50 stage 3 enters its first bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 28, 28]
filters: 256
kernel: 1
---
id: conv/resnet50-stage3-strided
title: ResNet-50 stage 3 halves the image with a 3 x 3 filter
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 28, 28]
filters: 256
kernel: 3
stride: 2
padding: 1
---
id: conv/resnet50-stage3-shortcut
title: ResNet-50 stage 3's shortcut skips three pixels in four
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 28, 28]
filters: 1024
kernel: 1
stride: 2
---
id: conv/resnet50-stage3-3x3
title: ResNet-50 stage 3 filters inside a bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 14, 14]
filters: 256
kernel: 3
padding: 1
---
id: conv/resnet50-stage3-widen
title: ResNet-50 stage 3 widens a bottleneck's output
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 14, 14]
filters: 1024
kernel: 1
---
id: conv/resnet50-stage3-narrow
title: ResNet-50 stage 3 narrows between bottlenecks
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 1024, 14, 14]
filters: 256
kernel: 1
---
id: conv/resnet50-stage4-entry
title: ResNet-50 stage 4 enters its first bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 1024, 14, 14]
filters: 512
kernel: 1
---
id: conv/resnet50-stage4-strided
title: ResNet-50 stage 4 halves the image with a 3 x 3 filter
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 14, 14]
filters: 512
kernel: 3
stride: 2
padding: 1
---
id: conv/resnet50-stage4-shortcut
title: ResNet-50 stage 4's shortcut skips three pixels in four
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 1024, 14, 14]
filters: 2048
kernel: 1
stride: 2
---
id: conv/resnet50-stage4-3x3
title: ResNet-50 stage 4 filters inside a bottleneck
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 7, 7]
filters: 512
kernel: 3
padding: 1
---
id: conv/resnet50-stage4-widen
title: ResNet-50 stage 4 widens a bottleneck's output
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 7, 7]
filters: 2048
kernel: 1
---
id: conv/resnet50-stage4-narrow
title: ResNet-50 stage 4 narrows between bottlenecks
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 2048, 7, 7]
filters: 512
kernel: 1
---
id: conv/resnet50-mixed-precision
title: A ResNet-50 3 x 3 layer as mixed-precision training runs it
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 256, 14, 14]
filters: 256
kernel: 3
padding: 1
layout: nhwc
matrix: {dtype: [f16, bf16]}
