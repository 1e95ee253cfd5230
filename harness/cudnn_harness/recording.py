"""What one library computed for each case, and the file that holds it. docs/verify.md describes the format."""

import hashlib
import json
import math
import tempfile
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudnn_harness.errors import HarnessError

FORMAT = 1
Arrays = dict[str, NDArray[Any]]


@dataclass
class Result:
    fingerprint: str
    """Of the case and its inputs. Results are comparable only if this is the same."""
    arrays: Arrays = field(default_factory=dict)
    failure: str = ""
    """Where a call failed: the status, by cuDNN 8's name for it, and the function. Or how the process ended."""
    seconds: float = 0
    algorithm: str = ""
    noise: float | None = None
    """The error between two runs."""

    @property
    def is_unsupported(self) -> bool:
        return self.failure.startswith(("CUDNN_STATUS_NOT_SUPPORTED", "CUDNN_STATUS_ARCH_MISMATCH"))


@dataclass
class Recording:
    about: dict[str, Any]
    """The library's version, the GPU and the driver."""
    results: dict[str, Result]


def fingerprint(case: object, inputs: Arrays) -> str:
    """A case's settings count only where they differ from their defaults, so a new setting spoils no recording."""
    settings = {key: value for key, value in vars(case).items() if value != getattr(type(case), key, None)}
    contents = b"".join(inputs[name].tobytes() for name in sorted(inputs))
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode() + contents).hexdigest()[:16]


def save(recording: Recording, path: Path, is_compressed: bool = True) -> None:
    cases, data = {}, bytearray()
    for name, result in recording.results.items():
        arrays = {}
        for label, array in result.arrays.items():
            arrays[label] = {"dtype": array.dtype.str, "shape": array.shape, "offset": len(data)}
            data += array.tobytes()
        cases[name] = vars(result) | {"arrays": arrays}
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED if is_compressed else zipfile.ZIP_STORED) as archive:
            archive.writestr("index.json", json.dumps({"format": FORMAT, "about": recording.about, "cases": cases}))
            archive.writestr("arrays.bin", data)
        draft.replace(path)


def _array(data: bytes, entry: dict[str, Any]) -> NDArray[Any]:
    return np.frombuffer(data, entry["dtype"], math.prod(entry["shape"]), entry["offset"]).reshape(entry["shape"])


def _result(data: bytes, case: dict[str, Any]) -> Result:
    arrays = {name: _array(data, entry) for name, entry in case["arrays"].items()}
    noise = None if case.get("noise") is None else float(case["noise"])
    timing = float(case.get("seconds", 0)), str(case.get("algorithm", ""))
    return Result(str(case["fingerprint"]), arrays, str(case["failure"]), *timing, noise)


def load(path: Path) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read("index.json"))
            if index["format"] != FORMAT:
                raise HarnessError(f"{path} has format {index['format']}, which needs a later cudnn-compat.")
            data = archive.read("arrays.bin")
        results = {name: _result(data, case) for name, case in index["cases"].items()}
        return Recording(dict(index["about"]), results)
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, AttributeError) as error:
        raise HarnessError(f"cannot read the recording {path}: {error}") from error
