"""Checks the Arm program against the x86-64 one. check_arm_wheel.sh prepares its two arguments."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

X86 = sys.argv.pop()
FOLDER = Path(sys.argv.pop())
ARM = str(FOLDER / "install/bin/dnnrepro")
STAND_IN = FOLDER / "stand-in"
DATA = [
    "{normal: [0.1, 3]}",
    "{normal: [0, 1e-20]}",
    "{normal: [0, 1e30]}",
    "{uniform: [-0.3, 7]}",
    "{sparse: 3}",
    "{cycle: [.nan, .inf, -.inf, -0.0, 1e-7, 70000]}",
]
TYPES = ["f64", "f32", "f16", "bf16", "fp8_e4m3", "fp8_e5m2", "i8"]


def run(*command: str, status: int = 0) -> str:
    variables = os.environ | {"LD_LIBRARY_PATH": str(STAND_IN)} if command[0] == ARM else None
    finished = subprocess.run(
        command, cwd=FOLDER, env=variables, capture_output=True, text=True, timeout=1200
    )
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout


def inputs_of(program: str, case: str) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        lines = run(program, "reference", case, "--out", folder).splitlines()
        files = [Path(line.split()[0]) for line in lines if line.endswith("input")]
        return {file.name: file.read_bytes() for file in files}


def every_type_with(data: str) -> str:
    tensors = ", ".join(f"x{dtype}: {{shape: [1, 37, 53], dtype: {dtype}}}" for dtype in TYPES)
    nodes = ", ".join(f"{{op: identity, a: x{dtype}, out: y{dtype}}}" for dtype in TYPES)
    values = ", ".join(f"x{dtype}: {data}" for dtype in TYPES)
    return f"{{op: graph, tensors: {{{tensors}}}, nodes: [{nodes}], data: {{{values}}}}}"


class OnArm(unittest.TestCase):
    def explain(self, faults: list[dict[str, Any]], status: int) -> Any:
        settings = STAND_IN / "stand-in.json"
        settings.write_text(json.dumps({"faults": faults}))
        self.addCleanup(settings.unlink)
        run(ARM, "explain", "--json", "answer.json", "--", "./caller", "steps", "3", "ctc", status=status)
        return json.loads((FOLDER / "answer.json").read_text())

    def test_the_program_is_for_arm(self) -> None:
        self.assertEqual(Path(ARM).read_bytes()[18:20], b"\xb7\x00")

    def test_the_smoke_cases_pass(self) -> None:
        record = json.loads(run(ARM, "run", "--tag", "smoke", "--cudnn", str(STAND_IN), "--json", "-"))
        self.assertEqual({result["verdict"] for result in record["results"]}, {"pass"})

    def test_every_case_has_the_same_fingerprint(self) -> None:
        self.assertEqual(run(ARM, "list", "--json", "-"), run(X86, "list", "--json", "-"))

    def test_the_inputs_have_the_same_bytes(self) -> None:
        smoke = [
            case["id"] for case in json.loads(run(X86, "list", "--tag", "smoke", "--json", "-"))["cases"]
        ]
        for case in smoke + [every_type_with(data) for data in DATA]:
            with self.subTest(case):
                expected = inputs_of(X86, case)
                self.assertTrue(expected)
                self.assertTrue(inputs_of(ARM, case) == expected)

    def test_explain_clears_a_healthy_program(self) -> None:
        answer = self.explain([], 0)
        self.assertEqual(answer["blame"], "none")
        self.assertGreater(answer["calls"]["checked"], 0)

    def test_explain_blames_a_planted_nan(self) -> None:
        answer = self.explain([{"do": "nan", "when": {"op": "batchnorm", "shape": {"from": 3}}}], 1)
        self.assertEqual(answer["blame"], "cudnn")


if __name__ == "__main__":
    unittest.main()
