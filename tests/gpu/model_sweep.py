#!/usr/bin/env python3
"""Runs `dnnrepro explain` on 25 public models, and checks that each is cleared with its calls checked.

Needs a GPU, PyTorch, timm, torchvision and transformers. It tests the cuDNN that PyTorch loads.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent / "programs" / "model_zoo.py"
LIBRARIES = {
    "timm": "efficientnet_b0 convnext_tiny mobilenetv3_small_100 regnety_004 resnext26ts repvgg_a0 "
    "ghostnet_050 mobilevit_xxs vit_tiny_patch16_224 deit3_small_patch16_224",
    "torchvision": "mobilenet_v2 resnet50 resnet18 shufflenet_v2_x0_5 squeezenet1_1 mnasnet0_5 alexnet "
    "vgg11 r3d_18 vit_b_32",
    "transformers": "wav2vec2 whisper dinov2 bert qwen2",
}
MODELS = [f"{library}/{name}" for library, names in LIBRARIES.items() for name in names.split()]


def explain(options: argparse.Namespace, model: str) -> Counter[str]:
    stem = options.out / model.replace("/", "-")
    record = Path(f"{stem}.json")
    record.unlink(missing_ok=True)
    command = [
        options.dnnrepro,
        "explain",
        "--json",
        record,
        "--out",
        stem,
        "--",
        sys.executable,
        PROGRAM,
        model,
    ]
    start = time.monotonic()
    with open(f"{stem}.txt", "w") as log:
        environment = {**os.environ, "OMP_NUM_THREADS": "2"}
        subprocess.run(command, stdout=log, stderr=log, env=environment, check=False)
    answer = json.loads(record.read_text()) if record.exists() else {}
    calls = answer.get("calls") or {}
    counts = Counter({key: calls.get(key, 0) for key in ("checked", "imprecise", "unchecked")})
    counts["cleared"] = int(answer.get("blame") == "none" and counts["checked"] > 0)
    seconds = time.monotonic() - start
    reasons = calls.get("unchecked_because") or ""
    print(f"{model:34} {answer.get('blame')}  {dict(counts)} {seconds:.0f} s {reasons}\n", end="", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro")
    parser.add_argument("models", nargs="*", default=MODELS, metavar="LIBRARY/MODEL")
    parser.add_argument("--at-once", type=int, default=13, metavar="N")
    parser.add_argument("--out", type=Path, default=Path("build/swept"), help="gets each model's answer")
    options = parser.parse_intermixed_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.at_once) as pool:
        total = sum(pool.map(lambda model: explain(options, model), options.models), Counter[str]())
    print(f"{total['cleared']} of {len(options.models)} models cleared. Distinct calls: {dict(total)}")
    return 0 if total["cleared"] == len(options.models) else 1


if __name__ == "__main__":
    sys.exit(main())
