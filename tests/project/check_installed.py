"""Checks the dnnrepro that pip installed into the environment of the Python that runs this.

check_package.sh makes that environment. The one argument is the stand-in's folder.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

STAND_IN = Path(sys.argv.pop())
PREFIX = Path(sys.prefix)
PACKAGES = Path(sysconfig.get_path("purelib"))
PROGRAM = [str(PREFIX / "bin/dnnrepro")]
MODULE = [sys.executable, "-m", "dnnrepro"]
VARIABLES = {"PATH": "/nonexistent"}


def run(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=VARIABLES | variables, capture_output=True, text=True, timeout=600)


@contextmanager
def stand_in_at(folder: Path) -> Iterator[str]:
    shutil.copytree(STAND_IN, folder)
    try:
        yield str(folder)
    finally:
        shutil.rmtree(folder)


@contextmanager
def other_environment() -> Iterator[tuple[str, str]]:
    """The prefix of another Python environment, and the folder of its cuDNN."""
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name).resolve()
        with stand_in_at(prefix / PACKAGES.relative_to(PREFIX) / "nvidia/cudnn/lib") as cudnn:
            yield str(prefix), cudnn


class Installed(unittest.TestCase):
    def record(self, *command: str, **variables: str) -> Any:
        finished = run(*command, "--json", "-", **variables)
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)
        return json.loads(finished.stdout)

    def cudnn_used(self, *arguments: str, **variables: str) -> str:
        record = self.record(*PROGRAM, "run", "ctc/one-label", *arguments, **variables)
        return str(record["environment"]["cudnn_folder"])

    def test_both_commands_pass_the_smoke_cases_on_the_cudnn_of_this_environment(self) -> None:
        with stand_in_at(PACKAGES / "nvidia/cudnn/lib") as own:
            for command in (PROGRAM, MODULE):
                record = self.record(*command, "run", "--tag", "smoke")
                self.assertEqual(record["environment"]["cudnn_folder"], own)
                self.assertEqual(record["version"], metadata.version("dnnrepro"))
                self.assertIn("pass", [result["verdict"] for result in record["results"]])

    def test_a_named_cudnn_comes_first_and_the_active_environment_last(self) -> None:
        with other_environment() as (prefix, other):
            self.assertEqual(self.cudnn_used(VIRTUAL_ENV=prefix), other)
            with stand_in_at(PACKAGES / "nvidia/cudnn/lib") as own:
                self.assertEqual(self.cudnn_used(VIRTUAL_ENV=prefix), own)
                self.assertEqual(self.cudnn_used("--cudnn", prefix), other)
                self.assertEqual(self.cudnn_used(DNNREPRO_CUDNN=prefix), other)

    def test_inherited_packages_count_as_part_of_the_environment(self) -> None:
        settings = PREFIX / "pyvenv.cfg"
        self.addCleanup(settings.write_text, settings.read_text())
        with other_environment() as (prefix, other):
            settings.write_text(f"home = {prefix}/bin\ninclude-system-site-packages = true\n")
            self.assertEqual(self.cudnn_used(), other)

    def test_a_conda_environment_has_its_cudnn_in_lib(self) -> None:
        with stand_in_at(PREFIX / "conda-meta"):
            for library in STAND_IN.glob("*.so.*"):
                self.addCleanup(os.remove, shutil.copy(library, PREFIX / "lib"))
            self.assertEqual(self.cudnn_used(), str(PREFIX / "lib"))

    def test_explain_gives_a_program_only_the_variables_that_watching_needs(self) -> None:
        with stand_in_at(PACKAGES / "nvidia/cudnn/lib"):
            for command in (PROGRAM, MODULE):
                run(*command, "explain", "--", "/bin/cp", "/proc/self/environ", "environ", KEPT="a=b c")
                entries = Path("environ").read_text().rstrip("\0").split("\0")
                os.remove("environ")
                watching = ("LD_PRELOAD=", "ASAN_OPTIONS=", "DNNREPRO_WATCH", "CUDNN_LOG")
                others = [entry for entry in entries if not entry.startswith(watching)]
                self.assertCountEqual(others, ["PATH=/nonexistent", "KEPT=a=b c"])

    def test_the_module_passes_on_the_exit_status(self) -> None:
        finished = run(*MODULE, "show", "no such case")
        self.assertEqual(finished.returncode, 2)
        self.assertIn("no such case", finished.stderr)

    def test_the_wheel_is_complete_and_needs_no_other_package(self) -> None:
        self.assertFalse(metadata.requires("dnnrepro"))
        self.assertFalse([file for file in metadata.files("dnnrepro") or [] if ".so" in file.suffixes])
        for name, command in [
            ("dnnrepro/case.schema.json", "schema"),
            ("bash-completion/completions/dnnrepro", "completion"),
        ]:
            self.assertEqual((PREFIX / "share" / name).read_text(), run(*PROGRAM, command).stdout)
        self.assertIn("Apache License", (PREFIX / "share/doc/dnnrepro/LICENSE").read_text())


if __name__ == "__main__":
    unittest.main()
