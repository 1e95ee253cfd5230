"""What a report says of a slower case, and of a case that runs every engine."""

from pathlib import Path

import numpy as np
import pytest

from cudnn_harness.comparing.checks import against_reference
from cudnn_harness.comparing.flags import find_flags
from cudnn_harness.comparing.remedies import with_remedies
from cudnn_harness.operations.cases import grid, operation_of, select
from cudnn_harness.recording import Recording, Result
from cudnn_harness.running.subjects import Subject


@pytest.mark.parametrize(
    ("name", "fast", "seconds", "remedy"),
    [
        (
            "convolution/plain/float/nchw/forward/heuristic",
            "fft",
            110e-6,
            "recovered: 110 µs with CUDNN_CONVOLUTION_FWD_ALGO_FFT,",
        ),
        (
            "graph-convolution/plain/float/nchw/data/each",
            "fastest",
            200e-6,
            "not recovered: at best 200 µs with engine 5,",
        ),
        ("convolution/plain/half/nchw/data/algo-1", "fastest", 90e-6, "recovered: 90 µs with engine 5, in a plan"),
        ("rnn/lstm/float/plain", "static", 50e-6, "recovered: 50 µs with CUDNN_RNN_ALGO_PERSIST_STATIC"),
        ("softmax/log/channel/float/image", "", 0, "no other algorithm or engine runs it"),
    ],
)
def test_a_slower_case_is_timed_with_its_alternatives(name, fast, seconds, remedy):
    cases = select(grid(), [name])
    subjects = [
        Subject(Recording({"cudnn": version}, {name: Result("", seconds=time)}), Path())
        for version, time in ((8907, 100e-6), (91900, 400e-6))
    ]

    def run(subject, others):
        assert subject is subjects[1]
        results = {other.name: Result("", failure="CUDNN_STATUS_NOT_SUPPORTED") for other in others}
        working = {
            other.name: Result("", seconds=seconds, algorithm="engine 5") for other in others if other.algorithm == fast
        }
        return Recording({}, results | working)

    (flag,) = with_remedies(list(find_flags(cases, subjects, 2)), cases, subjects, run)
    assert flag.remedy.startswith(remedy)


@pytest.mark.parametrize(
    ("label", "is_failure"), [("the farthest engine", True), ("the farthest inexact engine", False)]
)
def test_an_inexact_engines_tolerance_does_not_excuse_an_exact_one(label, is_failure):
    (case,) = select(grid(), ["graph-convolution/plain/float/nchw/forward/each"])
    operation = operation_of(case.name)
    expected = operation.reference(case, operation.inputs(case))
    actual = Result("", expected | {label: expected[label] * np.float64(1.01)}, origins={label: "engine 7"})
    found = against_reference(case, actual, Result("", expected))
    assert (found.verdict.is_failure, found.detail) == (is_failure, f"{label}, from engine 7")
