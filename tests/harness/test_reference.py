"""The float64 reference against real cuDNN 8's recorded results, and against finite differences."""

from collections import Counter

import numpy as np
import pytest

from cudnn_harness import recording
from cudnn_harness.comparing.checks import against_reference
from cudnn_harness.comparing.compare import Verdict
from cudnn_harness.operations import cases
from cudnn_harness.operations.rnn import layouts
from cudnn_harness.operations.rnn.data import inputs_for
from cudnn_harness.operations.rnn.grid import grid
from cudnn_harness.operations.rnn.reference import Network
from cudnn_harness.recording import Result
from cudnn_harness.running.subjects import bundled_recording

CASES = {case.name: case for case in grid()}


def test_the_reference_agrees_with_every_recorded_case():
    recorded, agreeing = recording.load(bundled_recording()), Counter()
    assert recorded.about["cudnn"] == 8907
    for case in (case for case in cases.grid() if case.name in recorded.results):
        operation, result = cases.operation_of(case.name), recorded.results[case.name]
        inputs = operation.inputs(case)
        assert result.fingerprint == recording.fingerprint(case, inputs), case.name
        expected = operation.reference(case, inputs | result.arrays if operation.is_random else inputs)
        found = against_reference(case, result, Result("", expected))
        assert not found.verdict.is_failure, (case.name, found)
        agreeing[operation.name] += found.verdict in (Verdict.IDENTICAL, Verdict.WITHIN_TOLERANCE)
    assert min(agreeing[name] for name in cases.OPERATIONS) >= 12
    assert agreeing["rnn"] == len(CASES)


@pytest.mark.parametrize(
    "name", ["relu/double/skip", "tanh/double/shrinking", "gru/double/padded", "lstm/double/everything"]
)
def test_gradients_are_the_slope_of_the_outputs(name):
    case = CASES[f"rnn/{name}"]
    inputs = inputs_for(case)
    gradients = Network(case, inputs).gradients()
    gradients["dw"] -= inputs["dw"]
    gradients["dx"] = layouts.to_dense(case, gradients["dx"])[layouts.live(case)]

    def loss(changed):
        outputs = Network(case, inputs | changed).outputs()
        return sum(np.vdot(outputs[key], inputs[f"d{key}"]) for key in outputs if f"d{key}" in inputs)

    for key in {"x", "w", "hx", "cx"} & set(inputs):
        step = np.random.RandomState(0).normal(0, 1e-7, inputs[key].shape)
        slope = (loss({key: inputs[key] + step}) - loss({key: inputs[key] - step})) / 2
        moved = layouts.to_dense(case, step)[layouts.live(case)] if key == "x" else step
        assert np.vdot(gradients[f"d{key}"], moved) == pytest.approx(slope, rel=1e-5)
