"""RNNs: through the legacy calls where the library has them, and else as a port by hand would call cuDNN 9."""

from cudnn_harness.library import Library
from cudnn_harness.operation import Operation
from cudnn_harness.recording import Arrays
from cudnn_harness.rnn.case import Case
from cudnn_harness.rnn.data import inputs_for
from cudnn_harness.rnn.direct import DirectDriver
from cudnn_harness.rnn.grid import grid
from cudnn_harness.rnn.legacy import LegacyDriver
from cudnn_harness.rnn.reference import reference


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
