# The recurrent layers of well-known models.
id: rnn/deepspeech2
title: One of DeepSpeech 2's bidirectional GRU layers
note: Hidden size 800 is that of common implementations; time and batch are assumed.
tags: [model]
op: rnn
cell: gru
time: 40
batch: 4
input_size: 800
hidden_size: 800
bidirectional: true
lengths: [40, 36, 25, 12]
layout: packed
---
id: rnn/deepspeech2-relu
title: DeepSpeech 2's plain ReLU layer at its full width
note: Time and batch are assumed. The model also clips its ReLU at 20, which cuDNN cannot.
tags: [model, large]
op: rnn
cell: relu
time: 100
batch: 16
input_size: 1760
hidden_size: 1760
bidirectional: true
---
id: rnn/gnmt-encoder
title: GNMT's first encoder layer, a BiLSTM over ragged sentences
note: The sentence lengths and batch are assumed.
tags: [model, large]
op: rnn
cell: lstm
time: 30
batch: 8
input_size: 1024
hidden_size: 1024
bidirectional: true
lengths: [30, 28, 25, 21, 17, 12, 9, 4]
layout: packed
dtype: f16
---
id: rnn/gnmt-layer
title: One of GNMT's one-way LSTM layers in mixed precision
note: Time and batch are assumed.
tags: [model]
op: rnn
cell: lstm
time: 20
batch: 8
input_size: 1024
hidden_size: 1024
dtype: f16
math: tensor_op
---
id: rnn/gnmt-decoder-step
title: One step of GNMT's decoder, over a beam, with attention joined to its input
note: A beam of 10 is assumed.
tags: [model, large]
op: rnn
cell: lstm
time: 1
batch: 10
input_size: 2048
hidden_size: 1024
pass: inference
---
id: rnn/crnn
title: A CRNN's first BiLSTM, over 26 columns of a word image
note: The batch is assumed.
tags: [model]
op: rnn
cell: lstm
time: 26
batch: 4
input_size: 512
hidden_size: 256
bidirectional: true
