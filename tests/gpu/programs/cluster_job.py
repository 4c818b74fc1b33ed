#!/usr/bin/env python3
"""A small transformer's training, in two variants.

requeued: one rank of a torchrun job. It trains until SIGUSR1, saves a checkpoint, and exits 42.
diverging: its learning rate is far too high, and it exits 0 whatever the loss.
"""

import os
import signal
import sys
import time
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

REQUEUE = 42


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = torch.nn.Conv1d(16, 384, 3, padding=1)
        self.head = torch.nn.Linear(64, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.stem(x).view(4, 3, 2, 64, 64).transpose(3, 4).contiguous().unbind(1)
        with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH], set_priority=True):
            return self.head(torch.nn.functional.scaled_dot_product_attention(q, k, v))


def main() -> int:
    diverges = sys.argv[1] == "diverging"
    signals: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))
    torch.manual_seed(0)
    model = Model().to("cuda", torch.bfloat16)
    optimizer = torch.optim.SGD(model.parameters(), lr=30 if diverges else 1e-3)

    def step() -> float:
        optimizer.zero_grad()
        loss = (model(torch.randn(4, 16, 64, device="cuda", dtype=torch.bfloat16)) - 1).square().mean()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    losses = [step() for _ in range(40)]
    if diverges:
        print("the last loss is", losses[-1])
        return 0
    rank = os.environ["RANK"]
    Path(f"training-{rank}").touch()
    while not signals:
        step()
    time.sleep(1)  # a second copy of the signal would come now
    torch.save(model.state_dict(), f"checkpoint-{rank}.pt")
    print(f"rank {rank} got {len(signals)} signal", flush=True)
    # torchrun ends the other ranks as soon as one fails.
    Path(f"saved-{rank}").touch()
    while len(list(Path().glob("saved-*"))) < int(os.environ["WORLD_SIZE"]):
        time.sleep(0.1)
    return REQUEUE


if __name__ == "__main__":
    sys.exit(main())
