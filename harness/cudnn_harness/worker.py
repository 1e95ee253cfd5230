"""Run cases on one library, in a process of its own: ``python -m cudnn_harness.worker API LIBRARY JOB FIRST``.

JOB is a folder with a file for each case, and gets one for each result. After its start and each case, the worker
writes a byte to its standard input, which is a socket to the parent. Standard output is left to cuDNN's log.
"""

import ctypes
import json
import math
import os
import re
import sys
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from cudnn_catalog import Version
from cudnn_harness import cases, recording
from cudnn_harness.compare import relative_error
from cudnn_harness.device import Device
from cudnn_harness.library import Library, StatusError
from cudnn_harness.operation import Case
from cudnn_harness.recording import Recording, Result
from cudnn_shim import core, locate, replay
from cudnn_shim.prototypes import RawApi

_REHEARSALS = 3


def _real_version(path: Path) -> int:
    """Loads every sub-library, and refuses a mix of installs."""
    api = RawApi(ctypes.CDLL(str(path)))
    number: int = api.cudnnGetVersion()
    parts = (
        ("Graph", "Ops", "Cnn", "Adv")
        if Version.from_number(number).major > 8
        else ("OpsInfer", "OpsTrain", "AdvInfer", "AdvTrain")
    )
    for part in parts:
        if getattr(api, f"cudnn{part}VersionCheck")():
            sys.exit(f"its sub-libraries are not all of one version: cudnn{part}VersionCheck fails")
    return number


def _refuse_strangers(path: Path, number: int) -> None:
    pattern = rf"libcudnn\w*\.so\.{Version.from_number(number).major}\b"
    for file in locate.mapped_files():
        if re.match(pattern, file.name) and file.parent != path.parent:
            sys.exit(f"{file} was loaded, which is of another install")


def _describe_gpu(cupy: Any, library: Library) -> dict[str, Any]:
    runtime = cupy.cuda.runtime
    return {
        "gpu": runtime.getDeviceProperties(runtime.getDevice())["name"].decode(),
        "driver": runtime.driverGetVersion(),
        "dropout_state_bytes": library.call("cudnnDropoutGetStatesSize", "sizeInBytes"),
    }


def _once(library: Library, case: Case, given: Result, device: Device) -> Result:
    library.device, result = device, Result(given.fingerprint)
    try:
        with library.cleanup:
            result.arrays = cases.operation_of(case.name).run(library, case, given.arrays)
    except StatusError as error:
        result.failure = " from ".join(error.args)
    except MemoryError:
        result.failure = "out of memory"
    result.seconds, result.algorithm = device.seconds, device.algorithm
    return result


def _twice(library: Library, case: Case, given: Result, cupy: Any, is_replayed: bool) -> Result:
    replays = replay.replay_counts().replays if is_replayed else 0
    first = _once(library, case, given, Device(cupy, is_timed=True, rehearsals=_REHEARSALS * is_replayed))
    if first.failure:
        return first
    if is_replayed and replay.replay_counts().replays == replays:
        first.failure = "it was never replayed"
    again = _once(library, case, given, Device(cupy, is_timed=False))
    errors = (relative_error(again.arrays.get(name), array) for name, array in first.arrays.items())
    first.noise = max(errors, default=math.inf)
    return first


def main(api: str, path: Path, job: Path, first: int) -> None:
    number = _real_version(path)
    about, cupy = {"cudnn": number, "api": api}, None
    library = Library(RawApi(core.load(), core.PREFIX) if api in ("shim", "replay") else RawApi(ctypes.CDLL(str(path))))
    if (job / "needs-gpu").exists():
        cupy = import_module("cupy")
        library.handle = library.call("cudnnCreate", "handle")
        about |= _describe_gpu(cupy, library)
    _refuse_strangers(path, number)
    if api == "replay":
        replay.set_replay(True)
    (job / "about.json").write_text(json.dumps(about))
    os.write(0, b".")
    for index in count(first):
        if not (file := job / f"{index}.case").exists():
            break
        given = recording.load(file)
        case = cases.from_settings(given.about)
        result = _twice(library, case, given.results[case.name], cupy, api == "replay")
        recording.save(Recording({}, {case.name: result}), job / f"{index}.result", is_compressed=False)
        os.write(0, b".")
        if result.failure and not result.is_unsupported:
            return  # CUDA may be broken for good, so the rest get a new process
    _refuse_strangers(path, number)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
