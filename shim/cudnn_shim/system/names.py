"""The file names of cuDNN's libraries, the core and the driver."""

import re
from pathlib import Path

CORE = "libcudnn_compat.so"
DRIVER = "libcuda.so.1"
CUDNN_FILE = re.compile(r"libcudnn(?P<part>_[a-z_]+)?(?P<renamed>-\w+)?\.so\.(?P<major>\d+)[.\d]*")
"""Matches any of cuDNN's libraries. A wheel that carries one gives it a suffix, which is the group ``renamed``."""


def cudnn(major: int, part: str = "") -> str:
    """Return the name of cuDNN's main library, or of a sub-library such as ``ops_infer``."""
    return f"libcudnn_{part}.so.{major}" if part else f"libcudnn.so.{major}"


def is_cudnn_file(path: Path, major: int) -> bool:
    """Return whether a file is named as one of a major version's libraries. A wheel's renamed copy is not."""
    match = CUDNN_FILE.fullmatch(path.name)
    return match is not None and not match["renamed"] and int(match["major"]) == major
