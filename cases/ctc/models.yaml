# The losses of well-known models.
id: ctc/deepspeech2
title: DeepSpeech 2's loss over English characters
note: Clips of up to 4 s and the batch are assumed.
tags: [model]
op: ctc
time: 200
batch: 8
classes: 29
label_lengths: [62, 55, 48, 51, 37, 40, 22, 9]
input_lengths: [200, 190, 171, 160, 144, 120, 88, 50]
api: device
---
id: ctc/deepspeech2-mandarin
title: DeepSpeech 2's loss over 6,000 Mandarin characters
note: Time, batch and label lengths are assumed.
tags: [model]
op: ctc
time: 75
batch: 2
classes: 6000
label_lengths: [14, 9]
---
id: ctc/crnn
title: A CRNN's loss over 26 columns of a word image
note: The batch and word lengths are assumed.
tags: [model]
op: ctc
time: 26
batch: 8
classes: 37
label_lengths: [3, 11, 5, 7, 1, 9, 4, 6]
