"""The seeded grid: every cell, in every precision, with every feature, and the rest drawn at random."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, TypeVar, get_args

from cudnn_harness.operations.common.operation import PRECISIONS, seeded
from cudnn_harness.operations.rnn.case import Algorithm, Case, Cell

T = TypeVar("T")

_FEATURES: dict[str, dict[str, Any]] = {
    "plain": {"layers": 1, "directions": 1, "bias": "double", "has_states": True},
    "deep": {"layers": 3, "directions": 1},
    "bidirectional": {"layers": 2, "directions": 2},
    "skip": {"skip_input": True, "width": 8},
    "bias": {"bias": ("input", "recurrent", "none")},
    "shrinking": {"ragged": True},
    "packed": {"ragged": True, "layout": "packed"},
    "padded": {"ragged": True, "layout": ("padded", "batch-major")},
    "dropout": {"dropout": 0.25, "layers": 2, "layout": ("steps", "packed")},
}
_LSTM_FEATURES: dict[str, dict[str, Any]] = {
    "projection": {"hidden": 16, "projection": 8},
    "clip": {"clip": 0.3},
    "everything": {"ragged": True, "layout": "padded", "projection": 5, "clip": 0.3, "layers": 2, "directions": 2},
}
# Where a value is a tuple, each case draws one of its entries.
_DEFAULTS: dict[str, Any] = {
    "width": (5, 8, 16),
    "layers": (1, 1, 2),
    "directions": (1, 1, 2),
    "bias": ("double",) * 5 + ("input", "recurrent", "none"),
    "has_states": (True, True, False),
}


def _case(cell: Cell, precision: str, feature: str, options: dict[str, Any]) -> Case:
    name = f"rnn/{cell}/{precision}/{feature}"
    random = seeded(name)

    def pick(choices: Sequence[T]) -> T:
        return choices[random.randint(len(choices))]

    chosen = {key: pick(value) if isinstance(value, tuple) else value for key, value in (_DEFAULTS | options).items()}
    steps = pick((3, 4, 6))
    batch = pick((3, 4, 8))
    lengths = [steps] * batch
    if chosen.pop("ragged", False):
        lengths[1:] = [1, *(pick(range(1, steps + 1)) for _ in range(batch - 2))]
        if chosen.get("layout") not in ("padded", "batch-major"):
            lengths.sort(reverse=True)
    return Case(name, cell, precision, tuple(lengths), **chosen)


def _cases() -> Iterator[Case]:
    for cell, precision in product(get_args(Cell), PRECISIONS):
        for feature, options in (_FEATURES | (_LSTM_FEATURES if cell == "lstm" else {})).items():
            yield _case(cell, precision, feature, options)
        for algorithm in get_args(Algorithm)[1:] if precision in ("float", "half") else ():
            yield _case(cell, precision, algorithm, {"algorithm": algorithm, "bias": "double", "layers": 1})


def grid() -> list[Case]:
    return list(_cases())
