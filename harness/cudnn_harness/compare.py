"""Judge one result against another."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudnn_catalog import read_toml
from cudnn_harness.recording import Result


class Verdict(Enum):
    IDENTICAL = "identical"
    WITHIN_TOLERANCE = "within tolerance"
    DIFFERENT = "different"
    STATUS_CHANGED = "status changed"
    UNSUPPORTED = "unsupported"
    NOT_COMPARED = "not compared"

    @property
    def is_failure(self) -> bool:
        return self in (Verdict.DIFFERENT, Verdict.STATUS_CHANGED)


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    error: float = 0
    """The largest relative L2 error among the arrays."""
    detail: str = ""

    def __str__(self) -> str:
        return self.verdict.value + f" by {self.error:.1e}" * bool(self.error) + f": {self.detail}" * bool(self.detail)


@cache
def _tolerances() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("tolerances.toml"))


def tolerance(operation: str, precision: str, judge: str) -> float:
    return float(_tolerances()[operation][precision][judge])


def relative_error(actual: NDArray[Any] | None, expected: NDArray[Any]) -> float:
    """Infinite for an array that is missing or misshapen, for NaN on either side, and for integers that differ."""
    if actual is None or actual.shape != expected.shape:
        return math.inf
    if expected.dtype.kind != "f":
        return 0 if np.array_equal(actual, expected) else math.inf
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return math.inf
    wanted = expected.astype(np.float64)
    distance, scale = float(np.linalg.norm(actual - wanted)), float(np.linalg.norm(wanted))
    return distance / scale if scale else (math.inf if distance else 0)


def compare(actual: Result, expected: Result, limit: float | None) -> Comparison:
    """With no limit, the bits must be the same."""
    if actual.is_unsupported and expected.is_unsupported:
        return Comparison(Verdict.UNSUPPORTED, detail="by both")
    if actual.failure or expected.failure:
        return Comparison(
            Verdict.STATUS_CHANGED, detail=f"{actual.failure or 'success'}, not {expected.failure or 'success'}"
        )
    errors = {name: relative_error(actual.arrays.get(name), array) for name, array in expected.arrays.items()}
    if not errors:
        return Comparison(Verdict.NOT_COMPARED, detail="no results")
    worst = max(errors, key=errors.__getitem__)
    if errors[worst] == 0 and all(actual.arrays[k].tobytes() == v.tobytes() for k, v in expected.arrays.items()):
        return Comparison(Verdict.IDENTICAL)
    is_close = limit is not None and errors[worst] <= limit
    return Comparison(Verdict.WITHIN_TOLERANCE if is_close else Verdict.DIFFERENT, errors[worst], worst)
