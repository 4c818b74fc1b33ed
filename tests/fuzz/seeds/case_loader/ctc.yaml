id: ctc/a
title: "Café: a \"title\""
tags: [report, smoke]
shows: defect
op: ctc
time: 6
batch: 2
classes: 4
label_lengths: [0, 2]
input_lengths: [6, 3]
labels: [1, 3]
known: {verdict: wrong, tensors: [cost, dx], seen: [9.14.0], fixed_in: 9.19.0}
