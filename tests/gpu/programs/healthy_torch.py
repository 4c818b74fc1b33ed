#!/usr/bin/env python3
"""Healthy PyTorch programs that could pass for failing ones. The argument names one.

Those that are deterministic print a hash of their results.
"""

import hashlib
import multiprocessing
import os
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import torch
from torch import nn

Batch = tuple[torch.Tensor, torch.Tensor]

# The backward pass of attention adds up dq over tiles of keys in any order. This many keys fill at most
# two tiles, and a sum of two is the same either way.
LENGTH = 128


class Classifier(nn.Module):  # type: ignore[misc]
    """Convolutions, batch norm and attention, over images of 16 by 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            *(nn.Conv2d(3, 32, 3, padding=1, bias=False), nn.BatchNorm2d(32), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3, stride=2, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU()),
        )
        self.qkv, self.output = nn.Linear(64, 3 * 128), nn.Linear(128, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(self.stem(images).flatten(2).transpose(1, 2))
        if qkv.dtype == torch.float32:
            qkv = qkv.bfloat16()  # cuDNN's attention takes only 16-bit types.
        q, k, v = qkv.view(-1, LENGTH, 3, 2, 64).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v)
        return self.output(mixed.float().mean(2).flatten(1))


def batches(count: int, seed: int = 0, size: tuple[int, int] = (16, 32)) -> list[Batch]:
    generator = torch.Generator().manual_seed(seed)
    images = torch.randn(count, 4, 3, *size, generator=generator)
    return list(zip(images, torch.randint(0, 10, (count, 4), generator=generator), strict=True))


def descend(model: nn.Module, loss: torch.Tensor) -> None:
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter -= 0.01 * parameter.grad


def train(model: nn.Module, data: Iterable[Batch]) -> None:
    for images, labels in data:
        descend(model, nn.functional.cross_entropy(model(images.cuda()), labels.cuda()))


def digest(tensors: Iterable[torch.Tensor]) -> str:
    values = torch.cat([tensor.detach().float().flatten() for tensor in tensors]).cpu()
    assert values.isfinite().all()
    return hashlib.sha256(values.numpy().tobytes()).hexdigest()


def trained_digest(data: Iterable[Batch]) -> str:
    torch.manual_seed(0)
    model = Classifier().cuda()
    train(model, data)
    return digest(model.parameters())


def plain() -> None:
    print("bits:", trained_digest(batches(5)))


def autotune() -> None:
    """Engines are picked by their speed, so two runs may differ in their bits."""
    torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic = True, False
    trained_digest(batches(3))
    model = Classifier().to("cuda", memory_format=torch.channels_last)
    for images, labels in batches(3):
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
        descend(model, loss)
    digest(model.parameters())


def loss_scaler() -> None:
    model = Classifier().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    # Each overflow halves the scale, so the place of the first infinity moves through the model.
    scaler = torch.amp.GradScaler("cuda", init_scale=2.0**28)
    skipped = []
    for images, labels in batches(30):
        with torch.autocast("cuda", torch.float16):
            loss = nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
        scale = scaler.get_scale()
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        skipped.append(scaler.get_scale() < scale)
    assert any(skipped) and not all(skipped)
    print(f"skipped {sum(skipped)} steps\nbits:", digest(model.parameters()))


def attend(allowed: torch.Tensor, boolean: bool) -> list[torch.Tensor]:
    q, k, v, dy = (torch.randn(2, 2, LENGTH, 64, device="cuda", dtype=torch.bfloat16) for _ in range(4))
    inputs = [tensor.requires_grad_() for tensor in (q, k, v)]
    mask = allowed if boolean else torch.where(allowed, 0.0, -torch.inf).bfloat16()
    y = nn.functional.scaled_dot_product_attention(*inputs, attn_mask=mask)
    return [y, *torch.autograd.grad(y, inputs, dy)]


def causal_mask(padding: slice) -> torch.Tensor:
    allowed = torch.ones(2, 1, LENGTH, LENGTH, dtype=torch.bool, device="cuda").tril()
    allowed[1, :, :, padding] = False
    return allowed


def infinite_mask() -> None:
    print("bits:", digest(attend(causal_mask(slice(100, None)), boolean=False)))


def masked_rows(boolean: bool = False) -> None:
    """Padding on the left leaves the first queries with no key. Any NaN that comes of it is dropped."""
    results = attend(causal_mask(slice(20)), boolean)
    print("bits:", digest(result.nan_to_num() for result in results))


def masked_rows_boolean() -> None:
    masked_rows(boolean=True)


def biases() -> None:
    """Biases that are broadcast or permuted, as padding masks and position biases are, and dropout."""
    like = {"device": "cuda", "dtype": torch.bfloat16}
    heads_inside = torch.randn(1, LENGTH, 4, LENGTH, **like).transpose(1, 2)
    shapes = [(1, 4, LENGTH, LENGTH), (2, 1, LENGTH, LENGTH), (2, 1, 1, LENGTH), (1, 4, 1, LENGTH)]
    torch.backends.cuda.enable_math_sdp(True)  # PyTorch keeps some of these from cuDNN.
    torch.backends.cudnn.deterministic = False
    for index, bias in enumerate([heads_inside, *(torch.randn(s, **like) for s in shapes), None]):
        q = torch.randn(2, 4, LENGTH, 64, **like, requires_grad=True)
        k, v = (torch.randn(2, 4 if index % 2 else 2, LENGTH, 64, **like, requires_grad=True) for _ in "kv")
        dropout = 0.1 if bias is None else 0.0
        y = nn.functional.scaled_dot_product_attention(q, k, v, bias, dropout, enable_gqa=index % 2 == 0)
        digest(torch.autograd.grad(y, (q, k, v), torch.randn_like(y)))


def cuda_graph() -> None:
    model, data = Classifier().cuda(), batches(8)
    images, labels = (tensor.cuda() for tensor in data[0])
    # Capture needs a few steps on another stream first, so that it meets nothing for the first time.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        train(model, data[:3])
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    model.zero_grad()
    with torch.cuda.graph(graph):
        train(model, [(images, labels)])
    for next_images, next_labels in data[3:]:
        images.copy_(next_images)
        labels.copy_(next_labels)
        graph.replay()
    print("bits:", digest(model.parameters()))


def models_with_streams(count: int) -> list[tuple[nn.Module, torch.cuda.Stream]]:
    pairs = [(Classifier().cuda(), torch.cuda.Stream()) for _ in range(count)]
    torch.cuda.synchronize()
    return pairs


def train_on(model: nn.Module, stream: torch.cuda.Stream, data: Iterable[Batch]) -> None:
    with torch.cuda.stream(stream):
        train(model, data)


def streams() -> None:
    pairs = models_with_streams(2)
    # With the data already there, no copy makes the host wait, and the streams overlap.
    data = [(images.cuda(), labels.cuda()) for images, labels in batches(10)]
    torch.cuda.synchronize()
    for step, batch in enumerate(data):
        train_on(*pairs[step % 2], [batch])
    torch.cuda.synchronize()
    print("bits:", digest(parameter for model, _ in pairs for parameter in model.parameters()))


def threads() -> None:
    pairs = models_with_streams(3)
    with ThreadPoolExecutor(len(pairs)) as pool:
        for job in [pool.submit(train_on, *pair, batches(5, seed)) for seed, pair in enumerate(pairs)]:
            job.result()
    torch.cuda.synchronize()
    print("bits:", digest(parameter for model, _ in pairs for parameter in model.parameters()))


def trial(seed: int) -> str:
    return trained_digest(batches(3, seed))


def forks() -> None:
    context = multiprocessing.get_context("fork")
    # A child can use the GPU only if it is forked before its parent has.
    with ProcessPoolExecutor(2, context) as pool:
        digests = list(pool.map(trial, (1, 2)))
    # The loader's workers are forked anew for each pass, from a parent that has called cuDNN.
    digests.append(trial(3))
    loader = torch.utils.data.DataLoader(batches(4), None, num_workers=2, multiprocessing_context=context)
    digests += [trained_digest(loader) for _ in range(2)]
    print("bits:", hashlib.sha256("".join(digests).encode()).hexdigest())


def ranks() -> None:
    """For torchrun. NCCL refuses two ranks on one GPU, and Gloo takes them."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model = nn.parallel.DistributedDataParallel(Classifier().cuda())
    train(model, batches(5, rank))
    if rank == 0:
        print("bits:", digest(model.parameters()))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def speech() -> None:
    lstm, gru, output = nn.LSTM(20, 32, 2, bidirectional=True), nn.GRU(64, 32), nn.Linear(32, 30)
    model = nn.ModuleList([lstm, gru, output]).cuda()
    for step in range(8):
        frames = torch.randint(20, 60, (4,))
        audio = torch.randn(int(frames.max()), 4, 20, device="cuda")
        packed = nn.utils.rnn.pack_padded_sequence(audio, frames, enforce_sorted=False)
        states, _ = nn.utils.rnn.pad_packed_sequence(gru(lstm(packed)[0])[0])
        label_lengths = torch.randint(1, 9, (4,), dtype=torch.int32)
        labels = torch.randint(1, 30, (int(label_lengths.sum()),), dtype=torch.int32)
        # The padding counts as silence, since PyTorch gives cuDNN only inputs of the full length.
        input_lengths = torch.full_like(label_lengths, len(states))
        # Lists lead to cuDNN's older call, and tensors on the GPU to its newer one.
        targets = [labels, input_lengths.tolist(), label_lengths.tolist()]
        if step % 2:
            targets = [labels.cuda(), input_lengths.cuda(), label_lengths.cuda()]
        descend(model, nn.functional.ctc_loss(output(states).log_softmax(2), *targets))
    print("bits:", digest(model.parameters()))


def resnet18() -> None:
    """In f32, which cuDNN's convolutions round to TF32."""
    import torchvision

    model = torchvision.models.resnet18(num_classes=10).cuda()
    train(model, batches(3, size=(96, 96)))
    print("bits:", digest(model.parameters()))


PROGRAMS = [
    plain,
    autotune,
    loss_scaler,
    infinite_mask,
    masked_rows,
    masked_rows_boolean,
    biases,
    cuda_graph,
    streams,
    threads,
    forks,
    ranks,
    speech,
    resnet18,
]

if __name__ == "__main__":
    # cuBLAS, and cuDNN's RNNs through it, repeat their bits across streams only with this.
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.backends.cudnn.deterministic = True
    # Attention is left with cuDNN alone, in every thread.
    torch.backends.cuda.enable_flash_sdp(False)
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    torch.backends.cuda.enable_math_sdp(False)
    torch.manual_seed(0)
    {program.__name__: program for program in PROGRAMS}[sys.argv[1]]()
    print("finished")
