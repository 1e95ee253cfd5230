"""Run an RNN through the legacy calls if the library has them, and otherwise as a port by hand would."""

from cudnn_harness.operations.common.library import Library
from cudnn_harness.operations.common.operation import Operation
from cudnn_harness.operations.rnn.case import Case
from cudnn_harness.operations.rnn.data import inputs_for
from cudnn_harness.operations.rnn.direct import DirectDriver
from cudnn_harness.operations.rnn.grid import grid
from cudnn_harness.operations.rnn.legacy import LegacyDriver
from cudnn_harness.operations.rnn.reference import reference
from cudnn_harness.recording import Arrays


def _run(library: Library, case: Case, inputs: Arrays) -> Arrays:
    return (LegacyDriver if library.is_legacy else DirectDriver)(library, case, inputs).run()


OPERATION = Operation(
    "rnn",
    Case,
    grid,
    inputs_for,
    _run,
    reference,
    draws_masks=lambda case: bool(case.dropout),
    is_replayable=lambda case: case.algorithm == "standard",
)
