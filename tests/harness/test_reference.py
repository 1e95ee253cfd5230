"""The float64 reference against real cuDNN 8's recorded results, and against finite differences."""

import numpy as np
import pytest

from cudnn_harness import recording
from cudnn_harness.compare import Verdict
from cudnn_harness.recording import Result
from cudnn_harness.rnn import layouts
from cudnn_harness.rnn.data import inputs_for
from cudnn_harness.rnn.grid import grid
from cudnn_harness.rnn.reference import Network, reference
from cudnn_harness.verify import against_reference, bundled_recording

CASES = {case.name: case for case in grid()}


def test_the_reference_agrees_with_every_recorded_case():
    recorded = recording.load(bundled_recording())
    assert recorded.about["cudnn"] == 8907
    assert set(CASES) <= set(recorded.results)
    for name, case in CASES.items():
        inputs, result = inputs_for(case), recorded.results[name]
        assert result.fingerprint == recording.fingerprint(case, inputs), name
        found = against_reference(case, result, Result("", reference(case, inputs)))
        assert found.verdict is Verdict.WITHIN_TOLERANCE, (name, found)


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
