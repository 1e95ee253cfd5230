"""Compare one result with another."""

import math
from collections.abc import Callable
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

    @property
    def is_measured(self) -> bool:
        """Return whether two results were really compared, whether or not they agreed."""
        return self not in (Verdict.UNSUPPORTED, Verdict.NOT_COMPARED)


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    error: float = 0
    """This is the largest relative L2 error among the arrays."""
    detail: str = ""

    def __str__(self) -> str:
        text = f"{self.verdict.value} by {self.error:.1e}" if self.error else self.verdict.value
        return f"{text}: {self.detail}" if self.detail else text


@cache
def _tolerances() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("tolerances.toml"))


def tolerance(operation: str, precision: str, against: str) -> float:
    return float(_tolerances()[operation][precision][against])


def relative_error(actual: NDArray[Any] | None, expected: NDArray[Any]) -> float:
    """Return the relative L2 error. It is infinite for a missing or misshapen array, NaN, or integers that differ."""
    if actual is None or actual.shape != expected.shape:
        return math.inf
    if expected.dtype.kind != "f":
        return 0 if np.array_equal(actual, expected) else math.inf
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return math.inf
    wanted = expected.astype(np.float64)
    distance = float(np.linalg.norm(actual - wanted))
    scale = float(np.linalg.norm(wanted))
    if scale == 0:
        return math.inf if distance else 0
    return distance / scale


def compare(actual: Result, expected: Result, limit: Callable[[str], float] | None) -> Comparison:
    """Compare each of the expected arrays. ``limit`` takes an array's label. Without it, the bits must be the same."""
    if actual.is_unsupported and expected.is_unsupported:
        return Comparison(Verdict.UNSUPPORTED, detail="by both")
    if actual.failure or expected.failure:
        return Comparison(
            Verdict.STATUS_CHANGED, detail=f"{actual.failure or 'success'}, not {expected.failure or 'success'}"
        )
    errors = {name: relative_error(actual.arrays.get(name), array) for name, array in expected.arrays.items()}
    if not errors:
        return Comparison(Verdict.NOT_COMPARED, detail="no results")
    if not any(errors.values()) and all(actual.arrays[k].tobytes() == v.tobytes() for k, v in expected.arrays.items()):
        return Comparison(Verdict.IDENTICAL)
    too_far = [label for label, error in errors.items() if limit is None or error > limit(label)]
    worst = max(too_far or errors, key=errors.__getitem__)
    detail = f"{worst}, from {actual.origins[worst]}" if worst in actual.origins else worst
    return Comparison(Verdict.DIFFERENT if too_far else Verdict.WITHIN_TOLERANCE, errors[worst], detail)
