"""`trace` and `verify -- COMMAND`, on programs whose cuDNN computes on the host."""

import json
import os
import sys
import textwrap
import zipfile

import numpy as np
import pytest

from cudnn_harness import verify as harness
from cudnn_harness.errors import HarnessError
from cudnn_harness.traced.trace import Trace
from tests.support import CUBLAS, CUDNN_8, NEWEST, OLDEST, cli, library, needs, run
from tests.tracing.damage import damaged_traces
from tools.fetch_cudnn import CUDA_HEADERS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tracer works only on Linux")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def program(code):
    return ["--", sys.executable, "-c", "from tests.tracing.program import *\n" + textwrap.dedent(code)]


@pytest.fixture
def trace(tmp_path, stand_ins):
    def traced(code, *options, status=0):
        done = cli("trace", *options, tmp_path / "trace", *program(code), env=stand_ins, status=status)
        return Trace(tmp_path / "trace"), done

    return traced


def verify(*arguments, env=None, status):
    return json.loads(cli("verify", "--format=json", *arguments, env=NO_GPU | (env or {}), status=status).stdout)


def test_a_trace_counts_the_calls_of_all_threads_and_processes_and_holds_no_data(trace):
    found, done = trace("""
        import subprocess, sys, threading
        print(tanh(0, 1, alpha=2))
        threads = [threading.Thread(target=lambda: [tanh(1, 2, 3) for _ in range(50)]) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        if os.fork() == 0:
            tanh(4, 5, 6)
            os._exit(0)
        os.wait()
        subprocess.run([sys.executable, "-c", "from tests.tracing.program import *; tanh(7, 8, 9)"])
    """)
    assert "1.523188" in done.stdout
    assert sorted((call.runs, call.arguments["alpha"]) for call in found.calls) == [(1, 2), (202, 1)]
    assert zipfile.ZipFile(found.path).namelist() == ["index.json"]
    assert [file.name for file in found.path.parent.iterdir()] == ["trace"]


def test_repeats_that_are_only_counted_are_told_apart_as_those_that_are_described(trace):
    code = """
        for _ in range(3):
            tanh(1), tanh(1, 2), tanh(1, alpha=2), tanh(1, beta=2), tanh(1, alpha=2, beta=1)
            multiply_through_json("MUL"), multiply_through_json("ADD")
            lstm_without_a_handle(), sampler_without_a_handle()
    """
    counted, described = (
        {call.name: (call.runs, call.failures, call.unfinished) for call in trace(code, *options)[0].calls}
        for options in ([], ["--tensors"])
    )
    assert counted == described
    assert sorted(counted.values()) == [(3, 0, 0)] * 7 + [(3, 3, 0)] * 2


def test_tensors_are_kept_once_in_a_private_file(trace):
    found, _ = trace("tanh(1, 2, beta=0.5); tanh(3, 4, beta=0.5)", "--tensors")
    (call,) = found.calls
    x, y = call.tensors["x"], call.tensors["y"]
    assert x.values(found.data(call.before["x"], x)).ravel().tolist() == [1, 2]
    assert y.values(found.data(call.before["y"], y)).ravel().tolist() == [1, 1]
    assert np.allclose(y.values(found.data(call.after["y"], y)).ravel(), np.tanh([1, 2]) + 0.5)
    assert found.path.stat().st_mode & 0o777 == 0o600
    assert verify("--trace", found.path, status=0)["counts"]["compared"] == 1


def test_calls_that_cannot_be_kept_are_named_and_do_not_pass(trace):
    code = "tanh(1); tanh(*[1] * 1000); os.environ['CAPTURING'] = '1'; tanh(1, 2)"
    found, done = trace(code, "--tensors", "--max-size=0.000001")
    assert "1 activation-forward: the trace had reached its size limit" in done.stderr
    assert "1 activation-forward: it was captured in a CUDA graph" in done.stderr
    assert verify("--trace", found.path, status=1)["counts"] == {"compared": 1, "unsupported": 0, "not compared": 2}


def test_a_wrong_call_is_named_alone_and_can_be_saved_and_accepted(tmp_path, stand_ins):
    saved, baseline = tmp_path / "failures", tmp_path / "baseline"
    command = program("print('noise'); tanh(1, 2); tanh(0, 7, 1); multiply_through_json()")
    report = verify("--save-failures", saved, *command, env=stand_ins, status=1)
    (failure,) = report["failures"]
    assert report["counts"]["compared"] == 3
    assert "y[0, 1, 0, 0] is 1.001, not 0.999998" in failure["found"][0]
    assert list(verify("--trace", saved, status=1)["cases"]) == [failure["case"]]
    verify("--trace", saved, "--baseline", baseline, "--write-baseline", status=0)
    assert verify("--baseline", baseline, *command, env=stand_ins, status=0)["baselined"] == 1


def test_a_plan_is_followed_back_through_json_to_its_graph(trace):
    found, _ = trace("multiply_through_json('ADD')", "--tensors")
    (call,) = found.calls
    assert call.arguments["engine"]["number"] == 42
    assert {name: t.role for name, t in call.tensors.items()} == {"1": "input", "2": "host", "3": "output"}
    assert "is 0.5, not 1.5" in verify("--trace", found.path, status=1)["failures"][0]["found"][0]


def test_the_run_that_first_makes_a_nan_is_kept(trace):
    found, done = trace("tanh(1, 2); tanh(np.nan, 2); tanh(3, 13); tanh(4, 13)", "--watch-nan", status=1)
    (kept,) = [call for call in found.calls if call.has_results]
    assert kept.tensors["x"].values(found.data(kept.before["x"], kept.tensors["x"])).ravel().tolist() == [3, 13]
    assert f"{kept.name} turned finite inputs into NaN" in done.stderr
    assert [failure["case"] for failure in verify("--trace", found.path, status=1)["failures"]] == [kept.name]


def test_a_crash_leaves_the_call_that_it_was_in_with_its_inputs(trace):
    found, done = trace("tanh(1); tanh(1, 666)", "--tensors", status=1)
    (last,) = [call for call in found.calls if call.unfinished]
    assert last.has_inputs
    assert f"It ended in {last.name}" in done.stderr
    (failure,) = verify("--trace", found.path, status=1)["failures"]
    assert failure["case"] == last.name


def test_a_program_that_fails_after_right_calls_does_not_pass(stand_ins):
    report = verify(*program("tanh(1); exit(3)"), env=stand_ins, status=1)
    assert (report["failures"], report["notes"][0]) == ([], "The program ended with status 3.")


def test_a_trace_with_no_call_is_not_written_and_no_other_file_is_replaced(tmp_path):
    assert "It loaded no cuDNN" in cli("trace", tmp_path / "trace", "--", "true", status=2).stderr
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes").write_text("mine")
    assert "is not a trace" in cli("trace", tmp_path / "notes", "--", "true", status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_traced_call_is_made_again_with_the_same_arguments(trace, stand_ins, tmp_path):
    first, _ = trace("tanh(1, 2, alpha=3, beta=0.5); lstm_without_a_handle(); sampler_without_a_handle()", "--tensors")
    first.path.rename(tmp_path / "first")
    second, _ = trace(f"make_again('{tmp_path}/first')", "--tensors")
    kinds = [call.name.partition("/")[0] for call in first.calls]
    assert kinds == ["activation-forward", "rnn-forward", "spatial-tf-sampler-forward"]
    assert first.calls[-1].tensors["grid"].dims == (2, 6, 7, 2)
    for old, new in zip(first.calls, second.calls, strict=True):
        assert (old.name, old.before, old.after) == (new.name, new.before, new.after)


LINKED = """
#include <cudnn.h>
#include <dlfcn.h>
#include <stdio.h>
int main() {
  cudnnTensorDescriptor_t tensor;
  cudnnCreateTensorDescriptor(&tensor);
  cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 2, 3, 4, 5);
  float alpha = 0.5f, data[1];
  printf("%zu %d", cudnnGetVersion(), cudnnScaleTensor(NULL, tensor, data, &alpha));
  printf(" %d %d", !dlsym(RTLD_DEFAULT, "cudnnRNNForwardTraining"), !dlsym(RTLD_NEXT, "cudnnGetVersion"));
}
"""


@pytest.mark.parametrize(
    "kind",
    [pytest.param(OLDEST, marks=needs(OLDEST)), NEWEST, pytest.param(CUDNN_8, marks=needs(CUDNN_8)), "drop-in", "root"],
)
def test_a_linked_program_behaves_the_same_and_its_failed_call_is_traced(kind, tmp_path, drop_in, on_newest):
    file = {"drop-in": drop_in / "libcudnn.so.8", "root": drop_in / "libcudnn_compat9.so"}.get(kind) or library(kind)
    (tmp_path / "main.c").write_text(LINKED)
    includes = [f"-I{NEWEST}/include", f"-I{CUDA_HEADERS}"]
    run("gcc", "-w", *includes, tmp_path / "main.c", file, "-ldl", "-o", tmp_path / "main")
    env = on_newest | {"LD_LIBRARY_PATH": f"{file.parent}{os.pathsep}{CUBLAS}"}
    plain = run(tmp_path / "main", env=env).stdout
    done = cli("trace", tmp_path / "trace", "--", tmp_path / "main", env=env)
    assert done.stdout == plain
    assert "loaded too" not in done.stderr
    (call,) = Trace(tmp_path / "trace").calls
    assert [call.library.reports, call.last_failure] == list(map(int, plain.split()[:2]))
    assert call.library.file == (library(NEWEST) if isinstance(kind, str) else file).resolve()
    assert (call.runs, call.tensors["y"].strides, call.arguments["alpha"]) == (1, (60, 1, 15, 3), 0.5)


@needs(OLDEST)
def test_a_second_cudnn_whose_calls_are_not_seen_is_named(trace):
    _, done = trace(f"tanh(1); ctypes.CDLL('{library(OLDEST)}')")
    assert f"The cuDNN in {library(OLDEST).resolve().parent} was loaded too" in done.stderr


def test_no_damage_to_a_trace_gives_a_traceback(trace, tmp_path, monkeypatch):
    monkeypatch.setattr(harness, "has_gpu", lambda: False)
    found, _ = trace("tanh(1, 2); multiply_through_json()", "--tensors")
    refused = 0
    for damaged in damaged_traces(found.path, tmp_path, (None, float("inf"), -1, "x", [], {})):
        try:
            harness.verify(harness.Options(trace=damaged), lambda *_: lambda: None)
        except HarnessError:
            refused += 1
    assert refused > 500
    (tmp_path / "damaged").write_bytes(found.path.read_bytes()[:-30])
    assert "cannot read the trace" in cli("verify", "--trace", tmp_path / "damaged", status=2).stderr
