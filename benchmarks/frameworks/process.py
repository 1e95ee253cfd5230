"""Start a framework's worker, and ask it for runs."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cudnn_shim.system import loader

FRAMEWORKS = ("torch", "tensorflow", "onnxruntime", "jax")
CUDNN_COMPAT = (sys.executable, "-m", "cudnn_compat")


def python_commands(given: Sequence[str]) -> dict[str, list[str]]:
    """Return each framework's Python, from options of the form NAME=COMMAND. With none, this Python's are used."""
    commands = {name: shlex.split(command) for name, _, command in (option.partition("=") for option in given)}
    if unknown := set(commands) - set(FRAMEWORKS):
        raise SystemExit(f"{min(unknown)} is not one of {', '.join(FRAMEWORKS)}")
    return commands or {name: [sys.executable] for name in FRAMEWORKS if find_spec(name)}


class Run(NamedTuple):
    seconds: list[float]
    launches: int
    result: NDArray[Any]
    first_seconds: float


class Worker:
    def __init__(self, process: "subprocess.Popen[str]", folder: Path, is_on_shim: bool) -> None:
        self._process = process
        self._folder = folder
        self._is_on_shim = is_on_shim

    def run(self, workload: str, variant: str, steps: int) -> Run:
        assert self._process.stdin and self._process.stdout
        print(workload, variant, steps, file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"{workload} failed:\n{(self._folder / 'log').read_text(errors='replace')[-3000:]}")
        answer = json.loads(line)
        if variant != "cpu" and answer["is_on_shim"] != self._is_on_shim:
            raise RuntimeError(f"{workload} did not run on the cuDNN that it was meant for")
        return Run(answer["seconds"], answer["launches"], np.load(self._folder / "result.npy"), answer["first"])


@contextmanager
def start(
    framework: str, python: Sequence[str], environment: Mapping[str, str] = os.environ, is_on_shim: bool = False
) -> Iterator[Worker]:
    """Start a worker. ``python`` is the command for the framework's Python, after any command that wraps it."""
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        command = [*python, "-m", "benchmarks.frameworks.worker", framework, f"{scratch}/result.npy"]
        pipe = subprocess.PIPE
        top = Path(__file__).parents[2]
        with subprocess.Popen(
            command, cwd=top, env=environment, stdin=pipe, stdout=pipe, stderr=log, text=True
        ) as process:
            yield Worker(process, Path(scratch), is_on_shim)


def worker(
    framework: str, python: Sequence[str], cudnn_8: Path | None = None, trace: Path | None = None
) -> AbstractContextManager[Worker]:
    """Start a worker on a real ``libcudnn.so.8``, or with none, under ``cudnn-compat run``."""
    if cudnn_8:
        return start(framework, python, os.environ | loader.searching_first(cudnn_8.absolute().parent))
    options = [f"--trace={trace}"] if trace else []
    return start(framework, [*CUDNN_COMPAT, "run", *options, "--", *python], is_on_shim=True)
