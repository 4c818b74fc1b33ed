#!/usr/bin/env python3
"""Runs cudnn-frontend's Python tests under `dnnrepro explain`, and checks that their calls are cleared.

Needs a GPU, PyTorch, pytest, nvidia-cudnn-frontend 1.23, and the folder test/python of that version's source.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# With how many of each to run. Most of those in fp8 skip themselves on Hopper.
ATTENTION = {
    "random_fwd": 10,
    "random_fwd_unified": 10,
    "random_bwd": 10,
    "random_sq1": 10,
    "random_fwd_ragged": 10,
    "random_fwd_ragged_unified": 10,
    "random_bwd_ragged": 10,
    "fwd_paged": 10,
    "fwd_paged_unified": 10,
    "random_fwd_bias": 10,
    "fp8_fwd": 32,
    "fp8_fwd_paged": 16,
    "fp8_bwd": 32,
}
OTHERS = {
    "norms": "batchnorm instancenorm rmsnorm",
    "layernorm": "layernorm",
    "convolutions": "conv_bias conv_fprop conv_genstats conv_reduction wgrads",
}
LEAST_SHARE_CHECKED = 0.9


def tests_of(group: str, share: float) -> list[str]:
    if group in OTHERS:
        return [f"test_{name}.py" for name in OTHERS[group].split()]
    count = max(1, round(ATTENTION[group] * share))
    return [f"test_mhas_v2.py::test_sdpa_{group}_L0[test{number + 1}]" for number in range(count)]


def explain(options: argparse.Namespace, group: str) -> Counter[str]:
    stem = options.out.resolve() / group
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
        "-m",
        "pytest",
    ]
    command += ["-q", "-p", "no:cacheprovider", *tests_of(group, options.share)]
    with open(f"{stem}.txt", "w") as log:
        environment = {**os.environ, "OMP_NUM_THREADS": "2"}
        subprocess.run(command, cwd=options.tests, stdout=log, stderr=log, env=environment, check=False)
    answer = json.loads(record.read_text()) if record.exists() else {}
    calls = answer.get("calls") or {}
    counts = Counter({key: calls.get(key, 0) for key in ("seen", "scanned", "checked", "unchecked")})
    passed = re.search(r"(\d+) passed", Path(f"{stem}.txt").read_text(errors="replace"))
    counts["other tests" if group in OTHERS else "attention tests"] = int(passed[1]) if passed else 0
    counts["not cleared"] = int(answer.get("blame") != "none")
    print(
        f"{group:26} {answer.get('blame')} {dict(counts)} {calls.get('unchecked_because') or ''}\n",
        end="",
        flush=True,
    )
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro", type=os.path.abspath)
    parser.add_argument("tests", type=Path)
    parser.add_argument("groups", nargs="*", default=[*OTHERS, *ATTENTION], metavar="GROUP")
    parser.add_argument("--share", type=float, default=1, help="of the attention tests")
    parser.add_argument("--out", type=Path, default=Path("build/frontend"), help="gets each group's answer")
    options = parser.parse_intermixed_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(options.groups)) as pool:
        total = sum(pool.map(lambda group: explain(options, group), options.groups), Counter[str]())
    print(dict(total))
    is_covered = total["checked"] >= LEAST_SHARE_CHECKED * (total["checked"] + total["unchecked"])
    return 0 if is_covered and total["scanned"] == total["seen"] and not total["not cleared"] else 1


if __name__ == "__main__":
    sys.exit(main())
