"""Check that there is a GPU, and start a worker for each library."""

import ctypes
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from cudnn_harness import recording
from cudnn_harness.errors import HarnessError
from cudnn_shim.locate import VARIABLE

Api = Literal["legacy", "direct", "shim"]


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


def run(api: Api, library: Path, inputs: Path, on_case: Callable[[], None]) -> recording.Recording:
    # cuDNN opens its sub-libraries by bare name, so its own folder must come first.
    search_path = os.pathsep.join(filter(None, (str(library.parent), os.environ.get("LD_LIBRARY_PATH"))))
    environment = os.environ | {"LD_LIBRARY_PATH": search_path, VARIABLE: str(library)}
    output, last = inputs.with_name("output.zip"), "its start"
    command = [sys.executable, "-m", "cudnn_harness.worker", api, str(library), str(inputs), str(output)]
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors) as worker:
            for line in worker.stdout or ():
                if line.startswith(b"rnn/"):  # cuDNN's own log may go there too
                    last = line.decode().strip()
                    on_case()
        if code := worker.returncode:
            errors.seek(0)
            cause = " ".join(errors.read().decode(errors="replace").splitlines()[-2:])
            ending = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise HarnessError(f"the {api} run on {library} failed at {last} ({ending}): {cause}")
    return recording.load(output)
