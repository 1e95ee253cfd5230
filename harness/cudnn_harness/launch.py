"""Check that there is a GPU, and run cases in workers, which may crash or hang."""

import ctypes
import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cudnn_harness import recording
from cudnn_harness.cases import needs_gpu
from cudnn_harness.errors import HarnessError
from cudnn_harness.operation import Case
from cudnn_harness.recording import Recording, Result
from cudnn_shim.locate import VARIABLE

Api = Literal["legacy", "direct", "shim", "replay"]
_START_SECONDS = 300


def require_gpu() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise HarnessError("no GPU: NVIDIA's driver (libcuda.so.1) is not installed. verify needs one.") from error
    count = ctypes.c_int()
    if (failure := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))) or not count.value:
        raise HarnessError(f"no GPU: the driver finds no device (CUDA status {failure}). verify needs one.")
    if importlib.util.find_spec("cupy") is None:
        raise HarnessError("verify needs CuPy: pip install cupy-cuda12x (or cupy-cuda13x, for CUDA 13).")


class _EndedError(Exception):
    """A worker died or hung. The message says how."""


def search_path_for(library: Path) -> dict[str, str]:
    """cuDNN opens its sub-libraries by bare name, so its own folder must come first."""
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, (str(library.parent), os.environ.get("LD_LIBRARY_PATH"))))}


def _environment(api: Api, library: Path) -> dict[str, str]:
    ours = search_path_for(library) | {"CUDNN_COMPAT_REPLAY": "", "CUDNN_COMPAT_TRACE": ""}
    return os.environ | ours | ({} if api == "legacy" else {VARIABLE: str(library)})


def _beats(api: Api, library: Path, job: Path, first: int, timeout: float) -> Iterator[None]:
    """Yields once the worker has started, and after each of its cases."""
    command = [sys.executable, "-m", "cudnn_harness.worker", api, str(library), str(job), str(first)]
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as log:
        worker = subprocess.Popen(
            command, cwd=job, env=_environment(api, library), stdin=theirs.fileno(), stdout=log, stderr=log
        )
        try:
            theirs.close()
            ours.settimeout(_START_SECONDS)
            while ours.recv(1):
                ours.settimeout(timeout)
                yield
            code = worker.wait(timeout)
        except (TimeoutError, subprocess.TimeoutExpired):
            raise _EndedError(f"hung for {ours.gettimeout():g} seconds") from None
        finally:
            worker.kill()
            with suppress(subprocess.TimeoutExpired):
                worker.wait(timeout)
        if code:
            log.seek(0)
            last_words = "".join(log.read().decode(errors="replace").strip().splitlines()[-1:])[:300]
            ending = f"crashed ({signal.strsignal(-code)})" if code < 0 else f"ended with exit status {code}"
            raise _EndedError(": ".join(filter(None, (ending, last_words))))


class Job:
    """Cases and their inputs, in a folder, for any number of libraries to run."""

    def __init__(self, folder: Path, timeout: float) -> None:
        self._folder, self._timeout = folder, timeout
        self.fingerprints: dict[str, str] = {}

    def add(self, case: Case, inputs: recording.Arrays) -> None:
        given = Result(recording.fingerprint(case, inputs), inputs)
        file = self._folder / f"{len(self.fingerprints)}.case"
        recording.save(Recording(vars(case), {case.name: given}), file, is_compressed=False)
        self.fingerprints[case.name] = given.fingerprint
        if needs_gpu(case.name):
            (self._folder / "needs-gpu").touch()

    def _resume(
        self, api: Api, library: Path, names: Sequence[str], results: dict[str, Result], advance: Callable[[], None]
    ) -> None:
        has_started = False
        try:
            for _ in _beats(api, library, self._folder, len(results), self._timeout):
                if has_started:
                    results |= recording.load(file := self._folder / f"{len(results)}.result").results
                    file.unlink()
                    advance()
                has_started = True
            if not has_started:
                raise _EndedError("ended at once")
        except _EndedError as ending:
            if not has_started or len(results) == len(names):
                raise HarnessError(f"cannot use {library}: the process {ending}") from None
            name = names[len(results)]
            results[name] = Result(self.fingerprints[name], failure=str(ending))
            advance()

    def run(self, api: Api, library: Path, advance: Callable[[], None]) -> Recording:
        """A crash or a hang is that case's result. A new worker takes over the rest."""
        results: dict[str, Result] = {}
        while len(results) < len(self.fingerprints):
            self._resume(api, library, list(self.fingerprints), results, advance)
        return Recording(json.loads((self._folder / "about.json").read_bytes()), results)
