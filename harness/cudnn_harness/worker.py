"""Run cases on one library, in a process of its own: ``python -m cudnn_harness.worker API LIBRARY INPUTS OUTPUT``.

It prints each case's name before running it, for the parent's progress bar and its report of a crash.
"""

import ctypes
import sys
from pathlib import Path
from typing import Any

import cupy

from cudnn_harness import recording
from cudnn_harness.library import Library, StatusError
from cudnn_harness.rnn.direct import DirectDriver
from cudnn_harness.rnn.grid import grid
from cudnn_harness.rnn.legacy import LegacyDriver
from cudnn_shim import core
from cudnn_shim.prototypes import RawApi


def _about(library: Library) -> dict[str, Any]:
    runtime = cupy.cuda.runtime
    return {
        "cudnn": library.version,
        "gpu": runtime.getDeviceProperties(runtime.getDevice())["name"].decode(),
        "driver": runtime.driverGetVersion(),
        "dropout_state_bytes": library.call("cudnnDropoutGetStatesSize", "sizeInBytes"),
    }


def main(api: str, path: str, inputs: str, output: str) -> None:
    library = Library(RawApi(core.load(), core.PREFIX) if api == "shim" else RawApi(ctypes.CDLL(path)))
    library.handle = library.call("cudnnCreate", "handle")
    cases, results = {case.name: case for case in grid()}, {}
    for name, given in recording.load(Path(inputs)).results.items():
        print(name, flush=True)
        result = results[name] = recording.Result(given.fingerprint)
        try:
            with library.cleanup:
                result.arrays = (DirectDriver if api == "direct" else LegacyDriver)(
                    library, cases[name], given.arrays
                ).run()
        except StatusError as error:
            result.failure = " from ".join(error.args)
    recording.save(recording.Recording(_about(library), results), Path(output))


if __name__ == "__main__":
    main(*sys.argv[1:])
