"""Run an RNN through the legacy calls if the library has them, and otherwise as a port by hand would."""

from dataclasses import replace
from typing import get_args

from cudnn_harness.operations.common.library import Library
from cudnn_harness.operations.common.operation import Operation
from cudnn_harness.operations.rnn.case import Algorithm, Case
from cudnn_harness.operations.rnn.data import inputs_for
from cudnn_harness.operations.rnn.direct import DirectDriver
from cudnn_harness.operations.rnn.grid import grid
from cudnn_harness.operations.rnn.legacy import LegacyDriver
from cudnn_harness.operations.rnn.reference import reference
from cudnn_harness.recording import Arrays


def _run(library: Library, case: Case, inputs: Arrays) -> Arrays:
    return (LegacyDriver if library.is_legacy else DirectDriver)(library, case, inputs).run()


def _alternatives(case: Case) -> dict[str, Case]:
    enumerators = {"standard": "STANDARD", "static": "PERSIST_STATIC", "small": "PERSIST_STATIC_SMALL_H"}
    return {
        f"CUDNN_RNN_ALGO_{enumerators[name]}": replace(case, algorithm=name)
        for name in get_args(Algorithm)
        if name in enumerators
    }


OPERATION = Operation(
    "rnn",
    Case,
    grid,
    inputs_for,
    _run,
    reference,
    draws_masks=lambda case: bool(case.dropout),
    is_replayable=lambda case: case.algorithm == "standard",
    alternatives=_alternatives,
)
