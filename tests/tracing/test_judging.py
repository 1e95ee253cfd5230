"""Where the line between a right and a wrong result of a traced call lies."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cudnn_harness.comparing.compare import Verdict
from cudnn_harness.comparing.report import REFERENCE, Flag, Report
from cudnn_harness.float64 import sampling
from cudnn_harness.graph_cases import cases
from cudnn_harness.graph_cases.builder import data_type, descriptor
from cudnn_harness.operations.common.library import constant
from cudnn_harness.operations.common.passes import Passes
from cudnn_harness.recording import Recording
from cudnn_harness.running.subjects import Subject
from cudnn_harness.traced.attempts import Attempt, judge_call
from cudnn_harness.traced.inputs import encoded
from cudnn_harness.traced.judging import Judge
from cudnn_harness.traced.trace import Trace

EXACT = {"number": 78, "notes": []}
TENSOR_CORES = {"number": 78, "notes": [constant("CUDNN_NUMERICAL_NOTE_TENSOR_CORE")]}


class Graph:
    """A trace of one graph."""

    def __init__(self, folder, build):
        self.trace = cases.write_trace([cases.GraphCase("graph/test", build)], folder)
        (self.call,) = self.trace.calls

    def results(self, *arrays):
        written = [(name, tensor) for name, tensor in self.call.tensors.items() if tensor.is_written]
        with np.errstate(over="ignore"):
            shaped = zip(written, map(np.array, arrays), strict=True)
            return {name: encoded(tensor, array.reshape(tensor.dims)) for (name, tensor), array in shaped}

    def judged(self, *arrays, engine=EXACT):
        return Judge(self.trace, self.call).against_reference(self.results(*arrays), engine)

    def attempt(self, version, *arrays, failure="", is_the_programs=False):
        subject = Subject(Recording({"cudnn": version}, {}), Path())
        return Attempt(subject, is_the_programs, failure, None if failure else lambda: self.results(*arrays), EXACT)

    def findings(self, *attempts):
        found = judge_call(self.trace, self.call, attempts).entries
        return {(subject.run.about["cudnn"], against): comparison.verdict for subject, against, comparison in found}


def sums(*pairs, kind="float"):
    def build(graph):
        for pair in pairs:
            operands = [graph.given(np.reshape(values, (1, 1, -1)), kind) for values in pair]
            graph.pointwise("ADD", *operands, to=graph.tensor(operands[0].dims, kind, "output"))

    return build


def test_a_result_may_be_one_unit_in_the_last_place_off_and_no_more(tmp_path):
    graph = Graph(tmp_path, sums(([1.5], [2**-12]), kind="half"))
    assert not graph.judged([1.5 + 2**-10]).is_failure
    assert graph.judged([1.5 + 2**-9]).is_failure


def test_one_wrong_result_among_several_fails_the_call(tmp_path):
    assert Graph(tmp_path, sums(([1], [2]), ([3], [4]))).judged([3.0], [8.0]).is_failure


@pytest.mark.parametrize(("other_input", "is_excused"), [(np.nan, True), (np.inf, True), (-np.inf, False), (5, False)])
def test_a_nan_is_excused_by_a_bad_input_but_not_by_a_mask(tmp_path, other_input, is_excused):
    graph = Graph(tmp_path, sums(([1, 1, other_input], [2, 2, 2])))
    assert graph.judged([3, np.nan, other_input + 2]).is_failure is not is_excused


def test_an_infinity_is_right_only_where_the_true_result_overflows(tmp_path):
    graph = Graph(tmp_path, sums(([60000, 1], [60000, 2]), kind="half"))
    assert not graph.judged([np.inf, 3]).is_failure
    assert graph.judged([np.inf, np.inf]).is_failure
    assert graph.judged([-np.inf, 3]).is_failure


def test_an_overflow_fails_the_run_and_a_masked_score_does_not(tmp_path):
    graph = Graph(tmp_path, sums(([60000, -np.inf], [60000, 2]), kind="half"))
    for result, is_harmless in (([np.inf, -np.inf], False), ([65504, -np.inf], True)):
        attempt = graph.attempt(91900, result, is_the_programs=True)
        assert judge_call(graph.trace, replace(graph.call, made_nan=True), [attempt]).is_nan_harmless is is_harmless
    assert not Report([], [], [], [Flag("a/call", "", "", "not finite", "")]).passed


def data_gradient(padding, kind="float"):
    """This is the problem that engine 78 of cuDNN 9.19 gets wrong."""
    random = np.random.default_rng(0)
    dy, w = (random.uniform(-1, 1, shape).astype(np.float32) for shape in ((1, 8, 9, 9), (8, 8, 3, 3)))
    numbers = {"pre_paddings": 2, "post_paddings": 2, "filter_strides": 1, "dilations": 2}
    settings = descriptor(
        "CONVOLUTION",
        comp_type=data_type("float"),
        conv_mode=("CONVOLUTION_MODE", [constant("CUDNN_CROSS_CORRELATION")]),
        **{name: ("INT64", [number] * 2) for name, number in numbers.items()},
    )

    def build(graph):
        tensors = {"dy": graph.given(dy, kind), "w": graph.given(w, kind)}
        tensors["dx"] = graph.tensor(dy.shape, kind, "output")
        graph.add("CONVOLUTION_BACKWARD_DATA", "CONVOLUTION_BWD_DATA", conv_desc=settings, **tensors)

    return build, Passes(dy.shape, w.shape, dy.shape, padding, (1, 1), (2, 2), False).backward_data(dy, w)


def test_an_engine_that_is_wrong_at_one_edge_is_named_even_in_tf32(tmp_path):
    build, right = data_gradient((2, 2))
    graph = Graph(tmp_path, build)
    wrong = np.concatenate([right[..., :-1], data_gradient((2, 1))[1][..., -1:]], -1)
    assert not graph.judged(right, engine=TENSOR_CORES).is_failure
    found = graph.judged(wrong, engine=TENSOR_CORES)
    assert (found.is_failure, found.detail.endswith("of 648 elements, from engine 78")) == (True, True)


def test_only_an_engine_with_tensor_cores_may_round_to_tf32(tmp_path):
    build, right = data_gradient((2, 2))
    graph = Graph(tmp_path, build)
    assert not graph.judged(right).is_failure
    assert graph.judged(right * 1.0005).is_failure
    assert not graph.judged(right * 1.0005, engine=TENSOR_CORES).is_failure


@pytest.mark.parametrize(("kind", "roundoff"), [("half", 2**-11), ("bfloat16", 2**-8)])
def test_many_roundings_pass_only_with_a_note_or_in_half_without_tensor_cores(tmp_path, kind, roundoff):
    build, right = data_gradient((2, 2), kind)
    graph = Graph(tmp_path, build)
    coarse = right + 25 * roundoff * right.std() * (np.abs(right) > right.std())
    rounding = {"number": 78, "notes": [constant("CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION")]}
    assert not graph.judged(coarse, engine=rounding).is_failure
    assert graph.judged(coarse, engine=TENSOR_CORES).is_failure
    assert graph.judged(coarse, engine=EXACT).is_failure is (kind == "bfloat16")


def test_a_library_that_does_not_support_a_call_fails_only_if_the_program_ran_it(tmp_path):
    graph = Graph(tmp_path, sums(([1], [2])))
    unsupported = graph.attempt(92900, failure="CUDNN_STATUS_NOT_SUPPORTED from every engine")
    ran = graph.attempt(91900, [3.0], is_the_programs=True)
    assert graph.findings(ran, unsupported)[92900, REFERENCE] is Verdict.STATUS_CHANGED
    tried = replace(unsupported, subject=ran.subject, is_the_programs=True)
    assert graph.findings(tried, unsupported)[92900, REFERENCE] is Verdict.UNSUPPORTED


def test_a_call_with_random_masks_is_compared_between_libraries(tmp_path):
    graph = Graph(tmp_path, lambda builder: builder.add("RNG", ydesc=builder.tensor((1, 1, 2), "float", "output")))
    first, same, other = (graph.attempt(*one) for one in ((90100, [1.0, 0]), (90200, [1.0, 0]), (90300, [0, 1.0])))
    assert set(graph.findings(first).values()) == {Verdict.NOT_COMPARED}
    found = graph.findings(first, same, other)
    assert [found[version, "cuDNN 9.1.0"] for version in (90200, 90300)] == [Verdict.IDENTICAL, Verdict.DIFFERENT]


def test_an_axis_that_a_result_sums_over_is_never_sampled(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ELEMENTS", 8)
    assert sampling.choose({"dy": (4, 8), "db": (1, 8)}, ["db"], (), [0]).entries == {}
    assert sampling.choose({"dy": (4, 8), "dx": (4, 8)}, ["dx"], (), [0]).entries == {0: [3]}


def test_a_large_legacy_call_is_judged_on_a_sample_that_has_its_last_entry(tmp_path, monkeypatch):
    x = np.arange(12.0).reshape(4, 3, 1)
    Graph(tmp_path, sums((x, x)))
    index = json.loads((tmp_path / "index.json").read_text())
    tensor = {"type": 0, "dims": x.shape, "strides": [3, 1, 1]}
    index["calls"]["0"] |= {
        "function": "cudnnTransformTensor",
        "arguments": {"alpha": 2, "beta": 0},
        "tensors": {"x": tensor | {"role": "input"}, "y": tensor | {"role": "output"}},
        "samples": {"0-0": {"before": {"x": "0-1"}}},
    }
    (tmp_path / "index.json").write_text(json.dumps(index))
    trace = Trace(tmp_path)
    monkeypatch.setattr(sampling, "MOST_ELEMENTS", 3)
    results = {"y": encoded(trace.calls[0].tensors["y"], np.where(x == 10, 0, 2 * x))}
    found = Judge(trace, trace.calls[0]).against_reference(results, None)
    assert (found.detail, found.worst_element.startswith("y[3, 1, 0] is 0, not 20")) == ("1 of 3 elements", True)
