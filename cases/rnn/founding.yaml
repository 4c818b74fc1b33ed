# The GRUs of two founding reports, and CorrNet's LSTM.
id: rnn/seq2seq-gru
title: One step of the GRU in PyTorch's seq2seq tutorial
note: >-
  A blog post reports EXECUTION_FAILED with torch 1.3.0 and CUDA 10.1; the cause is unknown. The sizes are
  assumed from the tutorial.
tags: [founding, report]
op: rnn
cell: gru
time: 1
batch: 1
input_size: 256
hidden_size: 256
---
id: rnn/seq2seq-gru-inference
title: The seq2seq tutorial's GRU as it runs when translating
note: The sizes are assumed from the tutorial.
tags: [founding, report]
op: rnn
cell: gru
time: 1
batch: 1
input_size: 256
hidden_size: 256
pass: inference
---
id: rnn/turing-gru
title: The tiny GRU that failed on an RTX 2080 Ti with CUDA 9.0
note: >-
  A forum thread reports the error CUDNN_STATUS_SUCCESS, probably from a cuDNN built before Turing. It fails
  on moving the model to the GPU, so time and batch are assumed.
tags: [founding, report, smoke]
op: rnn
cell: gru
time: 5
batch: 3
input_size: 3
hidden_size: 3
layers: 2
---
id: rnn/corrnet-bilstm
title: CorrNet's packed BiLSTM, as it trains
source: https://discuss.pytorch.org/t/cudnn-error-cudnn-status-execution-failed/217297
note: "The lengths are assumed: the median of CorrNet's data, and a shorter clip."
tags: [founding, report]
op: rnn
cell: lstm
time: 28
batch: 2
input_size: 1024
hidden_size: 512
layers: 2
bidirectional: true
lengths: [28, 21]
layout: packed
dropout: 0.3
---
id: rnn/corrnet-bilstm-no-dropout
title: CorrNet's BiLSTM without dropout
source: https://discuss.pytorch.org/t/cudnn-error-cudnn-status-execution-failed/217297
note: The lengths are assumed as in rnn/corrnet-bilstm.
tags: [founding, report]
op: rnn
cell: lstm
time: 28
batch: 2
input_size: 1024
hidden_size: 512
layers: 2
bidirectional: true
lengths: [28, 21]
layout: packed
