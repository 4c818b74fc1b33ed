# Both sides of each limit of cudnnPoolingForward.
id: pool/batch-65535
title: A batch of 65,535 is the largest that works
tags: [boundary]
op: pool
shape: [65535, 1, 2, 2]
pass: forward
---
id: pool/batch-65536
title: A batch past a launch's second and third dimensions
tags: [boundary]
op: pool
shape: [65536, 1, 2, 2]
pass: forward
---
id: pool/channels-65535
title: The backward pass takes 65,535 channels
tags: [boundary]
op: pool
shape: [1, 65535, 1, 1]
window: 1
---
id: pool/channels-65536
title: The backward pass fails from 65,536 channels
shows: defect
tags: [boundary]
op: pool
shape: [1, 65536, 1, 1]
window: 1
known: {verdict: error, status: EXECUTION_FAILED, call: cudnnPoolingBackward, seen: [9.14.0, 9.19.0]}
---
id: pool/channels-65537
title: The bf16 backward pass fails with 65,537 channels
shows: defect
tags: [boundary]
op: pool
shape: [1, 65537, 2, 2]
dtype: bf16
known: {verdict: error, status: EXECUTION_FAILED, call: cudnnPoolingBackward, seen: [9.14.0, 9.19.0]}
