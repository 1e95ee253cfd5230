"""The built-in graphs compute what their names say, and what becomes of a call on each library is reported."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

from cudnn_harness.comparing.report import Outcome
from cudnn_harness.float64.interpreter import Interpreter
from cudnn_harness.float64.products import Arithmetic
from cudnn_harness.graph_cases import cases
from cudnn_harness.graph_cases.attention import Attention
from cudnn_harness.running.workers import Workers
from cudnn_harness.traced import verdicts
from cudnn_harness.traced.inputs import encoded, inputs_of
from cudnn_harness.traced.reruns import Rerun
from tests.support import NEWEST, library, python


def results_of(trace, call):
    inputs = {name: call.tensors[name].values(data) for name, data in inputs_of(trace, call, is_own=True).items()}
    outputs = {name for name, tensor in call.tensors.items() if tensor.role == "output"}
    interpreter = Interpreter(call.graph, inputs, Arithmetic())
    with np.errstate(all="ignore"):
        interpreter.run(call.graph, outputs)
    return {name: interpreter.values[name] for name in sorted(outputs, key=int)}


def test_every_graph_has_a_reference_with_a_bound_that_is_far_below_its_values(tmp_path):
    trace = cases.write_trace(cases.grid(), tmp_path)
    assert len(trace.calls) == len(cases.grid())
    for call in trace.calls:
        for result in results_of(trace, call).values():
            assert np.median(result.errors) < 0.1 * np.median(np.abs(result.value[result.value != 0])), call.name


def test_real_cudnn_accepts_every_graph(tmp_path):
    cases.write_trace(cases.grid(), tmp_path)
    code = """
        import ctypes, pathlib, sys
        from cudnn_harness.operations.common import backend, library
        from cudnn_harness.traced.trace import Trace
        from cudnn_shim.bindings.prototypes import RawApi
        real, blank = library.Library(RawApi(ctypes.CDLL(sys.argv[1]))), ctypes.create_string_buffer(1 << 16)
        real.handle = ctypes.addressof(blank)
        print(len([backend.Backend(real).rebuild(call.graph) for call in Trace(pathlib.Path(sys.argv[2])).calls]))
    """
    assert int(python(code, library(NEWEST), tmp_path).stdout) == len(cases.grid())


def test_the_graph_of_attention_is_attention(tmp_path):
    attention = Attention("half", length=24, is_causal=True, is_padded=True, has_bias=True, key_heads=2)
    trace = cases.write_trace([cases.GraphCase("attention-forward/half/all", attention.forward)], tmp_path)
    statistics, output = results_of(trace, trace.calls[0]).values()
    for found, expected in zip((output, statistics), attention._saved(attention._data()), strict=True):
        is_specified = np.isfinite(found.errors)
        assert 0.6 < is_specified.mean() < 0.7
        assert np.allclose(found.value[is_specified], expected[is_specified])


@pytest.fixture
def report_of(tmp_path, monkeypatch):
    """Return the report of a matmul on two libraries, each of which did what its settings say."""
    trace = cases.write_trace([case for case in cases.grid() if case.name == "matmul/half/plain"], tmp_path)
    (call,) = trace.calls
    ((name, right),) = results_of(trace, call).items()

    def report(*libraries):
        def on_library(index):
            folder = Path(tempfile.mkdtemp(dir=tmp_path))
            settings = {"seconds": 1e-4, "outputs": [name]} | libraries[index]
            encoded(call.tensors[name], right.value * settings.pop("factor", 1)).tofile(folder / "0")
            return {"cudnn": 90100 + index * 100, "gpu": "a GPU"}, {call.name: Rerun(folder, **settings)}

        monkeypatch.setattr(verdicts, "rerun", lambda *_: list(map(on_library, range(len(libraries)))))
        verification = verdicts.Verification(trace, trace.calls, Workers(tmp_path, 2, 1, lambda *_: lambda: None))
        verification.run_on([("direct", Path(str(index))) for index in range(len(libraries))])
        verification.find_changes(2)
        return verification.report()

    return report


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"seconds": 3e-4}, "slower"),
        ({"repeats": False}, "stopped repeating"),
        ({"workspace_bytes": 1 << 30}, "more workspace"),
        ({"planning_seconds": 5}, "slower to plan"),
    ],
)
def test_a_change_is_flagged_only_in_the_newer_library(report_of, change, kind):
    report = report_of({}, change)
    assert ([flag.kind for flag in report.flags], report.passed) == ([kind], True)
    assert report_of(change, {}).flags == []


def test_only_the_library_that_is_wrong_or_stops_running_a_graph_fails(report_of):
    refusal = {"failure": "CUDNN_STATUS_NOT_SUPPORTED from every engine"}
    for fault in ({"factor": 1.002}, {"failure": "crashed"}, refusal):
        assert [check.subject for _, check, _ in report_of({}, fault).failures()] == ["cuDNN 9.2.0"]
    older_lacks_it = report_of(refusal, {})
    assert (list(older_lacks_it.failures()), older_lacks_it.counts[Outcome.COMPARED]) == ([], 1)
