# The batch norms of well-known models. ResNet-50's are its twelve distinct shapes.
id: batchnorm/resnet50-stem
title: ResNet-50's batch norm after the stem
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 64, 112, 112]
---
id: batchnorm/resnet50-stage1-narrow
title: ResNet-50's batch norm inside stage 1's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 64, 56, 56]
---
id: batchnorm/resnet50-stage1-wide
title: ResNet-50's batch norm at the end of stage 1's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 256, 56, 56]
---
id: batchnorm/resnet50-stage2-entry
title: ResNet-50's batch norm before stage 2 halves the image
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 128, 56, 56]
---
id: batchnorm/resnet50-stage2-narrow
title: ResNet-50's batch norm inside stage 2's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 128, 28, 28]
---
id: batchnorm/resnet50-stage2-wide
title: ResNet-50's batch norm at the end of stage 2's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 512, 28, 28]
---
id: batchnorm/resnet50-stage3-entry
title: ResNet-50's batch norm before stage 3 halves the image
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 256, 28, 28]
---
id: batchnorm/resnet50-stage3-narrow
title: ResNet-50's batch norm inside stage 3's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 256, 14, 14]
---
id: batchnorm/resnet50-stage3-wide
title: ResNet-50's batch norm at the end of stage 3's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 1024, 14, 14]
---
id: batchnorm/resnet50-stage4-entry
title: ResNet-50's batch norm before stage 4 halves the image
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 512, 14, 14]
---
id: batchnorm/resnet50-stage4-narrow
title: ResNet-50's batch norm inside stage 4's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 512, 7, 7]
---
id: batchnorm/resnet50-stage4-wide
title: ResNet-50's batch norm at the end of stage 4's bottlenecks
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [2, 2048, 7, 7]
---
id: batchnorm/resnet50-fused
title: ResNet-50's residual join as mixed-precision training fuses it
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [4, 1024, 14, 14]
dtype: f16
layout: nhwc
mode: persistent
fuse: add_relu
---
id: batchnorm/resnet50-stem-full
title: ResNet-50's largest batch norm at a training batch
note: The batch is assumed.
tags: [model, large]
op: batchnorm
shape: [32, 64, 112, 112]
matrix: {dtype: [f32, f16], layout: [nchw, nhwc]}
---
id: batchnorm/deepspeech2-conv
title: DeepSpeech 2's batch norm over a spectrogram
note: Time and batch are assumed.
tags: [model]
op: batchnorm
shape: [2, 32, 81, 100]
---
id: batchnorm/deepspeech2-sequence
title: DeepSpeech 2's batch norm between recurrent layers, over time and batch together
note: Time and batch are assumed.
tags: [model]
op: batchnorm
shape: [400, 800]
---
id: batchnorm/crnn
title: A CRNN's last batch norm, on a map one row high
note: The batch is assumed.
tags: [model]
op: batchnorm
shape: [8, 512, 1, 26]
