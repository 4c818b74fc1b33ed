#!/usr/bin/env python3
"""Checks that `explain` leaves a cluster's job as it is, and verifies no workaround for one that diverges.

Needs a GPU and PyTorch.
"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

JOB = str(Path(__file__).resolve().parent / "programs" / "cluster_job.py")
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=is_host=1", "--local-addr=127.0.0.1"]
# A batch script. torchrun leaves SIGUSR1 to the script, and turns any failure into status 1.
SCRIPT = f"""
trap 'for pid in $(cat pid-*); do kill -USR1 $pid; done' USR1
{shlex.join(TORCHRUN)} --no-python bash -c 'echo $BASHPID > pid-$RANK; exec "$@"' sh \\
  {shlex.join([sys.executable, JOB])} requeued 2>&1 | tee train.log > /dev/null &
until wait; do :; done
grep -o 'rank . got . signal' train.log | sort
grep -q 'exitcode *: 42' train.log && exit 42
"""
MOST_SECONDS = 120


def requeued(wrapper: list[str], folder: Path) -> tuple[int, str, list[str]]:
    """The job's exit status, standard output and checkpoints, after one SIGUSR1."""
    job = subprocess.Popen([*wrapper, "bash", "-c", SCRIPT], cwd=folder, stdout=subprocess.PIPE, text=True)
    deadline = time.monotonic() + MOST_SECONDS
    while len(list(folder.glob("training-*"))) < 2 and job.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
    job.send_signal(signal.SIGUSR1)
    output, _ = job.communicate(timeout=MOST_SECONDS)
    return job.returncode, output, sorted(path.name for path in folder.glob("*.pt"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dnnrepro", type=os.path.abspath)
    explain = [parser.parse_args().dnnrepro, "explain", "--json", "answer.json"]
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor() as pool:
        folders = [Path(tempfile.mkdtemp(dir=root)) for _ in range(3)]
        bare = pool.submit(requeued, [], folders[0])
        wrapped = pool.submit(requeued, [*explain, "--exit-status", "--"], folders[1])
        diverging = [*explain, "--rerun", "--seconds", "5", "--", sys.executable, JOB, "diverging"]
        subprocess.run(diverging, cwd=folders[2], check=False)
        expected = (42, "rank 0 got 1 signal\nrank 1 got 1 signal\n", ["checkpoint-0.pt", "checkpoint-1.pt"])
        print("bare:", bare.result(), "\nwrapped:", wrapped.result())
        healthy, diverged = (json.loads((folder / "answer.json").read_text()) for folder in folders[1:])
    checks = {
        "the job ends the same way, bare and wrapped": bare.result() == wrapped.result() == expected,
        "its calls were checked, and nobody is blamed": healthy["calls"]["checked"] > 0
        and healthy["blame"] == "unknown",
        "the diverging job is not cleared": diverged["blame"] != "none",
        "and gets no verified workaround": not any(each["verified"] for each in diverged["workarounds"]),
    }
    for name, holds in checks.items():
        print("right" if holds else "WRONG", name)
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
