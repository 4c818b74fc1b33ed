#!/usr/bin/env python3
"""Healthy PyTorch jobs: steady ones, graphed ones, and those that cuDNN makes slow or hungry.

`jobs.py NAME [STEPS]` runs one. benchmarks/watch_overhead.py takes its steps from here too.
"""

import itertools
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

Step = Callable[[], object]


def new_sizes(least: int, most: int) -> Iterator[int]:
    """Each size once, in the same order on every run."""
    return itertools.cycle(random.Random(0).sample(range(least, most), most - least))


def training(model: nn.Module, loss: Callable[[], torch.Tensor], dtype: Any = torch.bfloat16) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step() -> None:
        with torch.autocast("cuda", dtype, cache_enabled=False):
            value = loss()
        optimizer.zero_grad()
        value.backward()
        optimizer.step()

    return step


def graphed(step: Step) -> Step:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    # The graph uses the model's memory, which lives as long as the step does.
    return lambda: (graph.replay(), step)


def resnet50(layout: torch.memory_format, dtype: Any = torch.bfloat16, batch: int = 128) -> Step:
    import torchvision

    model = torchvision.models.resnet50().to("cuda", memory_format=layout)
    images = torch.randn(batch, 3, 224, 224, device="cuda").contiguous(memory_format=layout)
    labels = torch.randint(0, 1000, (batch,), device="cuda")
    return training(model, lambda: nn.functional.cross_entropy(model(images), labels), dtype)


def llama() -> Any:
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=8000, hidden_size=512, intermediate_size=2048, num_hidden_layers=6, num_attention_heads=8
    )
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="sdpa").cuda()


def llama_training(lengths: Iterator[int]) -> Step:
    model = llama().train()
    tokens = torch.randint(0, 8000, (8, 1024), device="cuda")

    def loss() -> Any:
        batch = tokens[:, : next(lengths)].contiguous()
        return model(batch, labels=batch, use_cache=False).loss

    return training(model, loss)


def llama_generate() -> Step:
    model = llama().to(torch.bfloat16).eval()
    prompts = itertools.count(16, 40)
    return lambda: model.generate(
        torch.randint(0, 8000, (1, next(prompts)), device="cuda"), min_new_tokens=40, max_new_tokens=40
    )


def conv1d(multiple: int = 1) -> Step:
    layers = [nn.Conv1d(128, 128, 3 + 2 * (layer % 3), dilation=1 + layer // 3) for layer in range(6)]
    model = nn.Sequential(*layers).to("cuda", torch.float16).requires_grad_(False)
    lengths = new_sizes(200, 4000)

    def step() -> None:
        length = -(-next(lengths) // multiple) * multiple
        model(torch.randn(4, 128, length, device="cuda", dtype=torch.float16))

    return step


def speech() -> Step:
    lstm, head = nn.LSTM(80, 256, 2, bidirectional=True).cuda(), nn.Linear(512, 40).cuda()
    draw = random.Random(0)

    def step() -> None:
        lengths = sorted((draw.randrange(60, 200) for _ in range(16)), reverse=True)
        packed = nn.utils.rnn.pack_padded_sequence(torch.randn(lengths[0], 16, 80, device="cuda"), lengths)
        scores = head(nn.utils.rnn.pad_packed_sequence(lstm(packed)[0])[0]).log_softmax(2)
        label_lengths = [draw.randrange(5, 25) for _ in lengths]
        labels = torch.randint(1, 40, (sum(label_lengths),), dtype=torch.int32)
        # PyTorch gives cuDNN only inputs of the full length.
        nn.functional.ctc_loss(scores, labels, [lengths[0]] * 16, label_lengths).backward()

    return step


def autotuned() -> Step:
    import torchvision

    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet18().to("cuda", torch.float16, memory_format=torch.channels_last).eval()
    model.requires_grad_(False)
    sizes = new_sizes(0, 200 * 200)

    def step() -> None:
        height, width = (160 + size for size in divmod(next(sizes), 200))
        model(torch.randn(8, height, width, 3, device="cuda", dtype=torch.float16).permute(0, 3, 1, 2))

    return step


def one_layer(layer: nn.Module, shape: tuple[int, ...], dtype: Any, layout: torch.memory_format) -> Step:
    layer = layer.to("cuda", dtype, memory_format=layout)
    x = torch.randn(shape, device="cuda", dtype=dtype).contiguous(memory_format=layout).requires_grad_()
    dy = torch.randn_like(layer(x))
    return lambda: torch.autograd.grad(layer(x), [x, layer.weight], dy)


def grouped_conv3d() -> Step:
    layer = nn.Conv3d(512, 2048, 1, groups=8, bias=False)
    return one_layer(layer, (64, 512, 4, 7, 7), torch.bfloat16, torch.channels_last_3d)


def large_workspace() -> Step:
    layer = nn.Conv3d(64, 64, 3, padding=1, bias=False)
    return one_layer(layer, (1, 64, 128, 192, 192), torch.float32, torch.contiguous_format)


# With the steps that take a few seconds.
JOBS: dict[str, tuple[Callable[[], Step], int]] = {
    "resnet": (lambda: resnet50(torch.channels_last), 150),
    "resnet_nchw": (lambda: resnet50(torch.contiguous_format, torch.float16), 150),
    "resnet_host_bound": (lambda: resnet50(torch.contiguous_format, torch.float16, 32), 300),
    "resnet_graphed": (lambda: graphed(resnet50(torch.channels_last)), 150),
    "llama": (lambda: llama_training(itertools.repeat(1024)), 300),
    "llama_graphed": (lambda: graphed(llama_training(itertools.repeat(1024))), 300),
    "llama_unpadded": (lambda: llama_training(new_sizes(300, 1024)), 300),
    "llama_generate": (llama_generate, 3),
    "conv1d": (conv1d, 600),
    "conv1d_rounded": (lambda: conv1d(256), 600),
    "speech": (speech, 200),
    "autotuned": (autotuned, 30),
    "grouped_conv3d": (grouped_conv3d, 8000),
    "large_workspace": (large_workspace, 30),
}


def main() -> None:
    make, steps = JOBS[sys.argv[1]]
    steps = int(sys.argv[2]) if sys.argv[2:] else steps
    torch.manual_seed(0)
    step = make()
    step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    print(f"finished: {(time.perf_counter() - start) / steps * 1e3:.3f} ms a step")


if __name__ == "__main__":
    main()
