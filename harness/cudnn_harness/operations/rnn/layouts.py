"""Convert between ``[step, batch, width]`` and the layouts in which cuDNN takes sequences."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudnn_harness.operations.rnn.case import PADDING_FILL, Case


def live(case: Case) -> NDArray[np.bool_]:
    """Return, for each step and each sequence of the batch, whether the sequence is still going."""
    return np.arange(case.steps)[:, None] < np.array(case.lengths)


def lay_out(case: Case, dense: NDArray[Any]) -> NDArray[Any]:
    if not case.is_padded:
        return dense[live(case)]
    padded = np.where(live(case)[..., None], dense, dense.dtype.type(PADDING_FILL))
    return np.ascontiguousarray(padded.swapaxes(0, 1)) if case.layout == "batch-major" else padded


def to_dense(case: Case, data: NDArray[Any]) -> NDArray[Any]:
    if case.is_padded:
        return data.swapaxes(0, 1) if case.layout == "batch-major" else data
    dense = np.zeros((case.steps, case.batch, data.shape[-1]), data.dtype)
    dense[live(case)] = data
    return dense
