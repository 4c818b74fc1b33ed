# The convolutions of other well-known models.
id: conv/deepspeech2
title: DeepSpeech 2's first convolution, with a 41 x 11 filter over a spectrogram
note: Time and batch are assumed.
tags: [model]
op: conv
shape: [2, 1, 161, 100]
filters: 32
kernel: [41, 11]
stride: 2
padding: [20, 5]
---
id: conv/crnn
title: A CRNN's last convolution, which leaves a map one row high
note: The batch is assumed.
tags: [model]
op: conv
shape: [2, 512, 2, 27]
filters: 512
kernel: 2
