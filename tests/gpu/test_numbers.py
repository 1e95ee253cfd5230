import json
import sys
from collections import Counter

import pytest

from cudnn_harness.operations.cases import grid, select
from cudnn_harness.operations.traces.reading import read_trace
from tests.calls import answers
from tests.support import FIXTURES, ROOT, cli, python, run

pytestmark = pytest.mark.gpu


def test_the_grid_agrees_with_everything_it_is_checked_against():
    report = json.loads(cli("verify", "--cases", "rnn", "--replay", "--format", "json").stdout)
    agreeing = Counter(row["judge"] for row in report["comparisons"] if row["verdict"] != "not compared")
    assert len(agreeing) == 5  # cuDNN 8, cuDNN 9, the shim without replay, the reference and the repeat
    assert min(agreeing.values()) >= 150


def test_a_trace_gives_back_the_cases_that_made_it(tmp_path):
    names = [
        "rnn/lstm/half/everything", "pooling/average/half/nhwc", "lrn/float/3d-5", "divisive/float/2d-3-means",
        "convolution/grouped/half-tensor/nhwc/data/algo-1", "dropout/float/0.125",
        "graph-convolution/plain/float/nchw/add-bias-relu/each", "graph-convolution/3d/float/nhwc/filter/each",
        "batch-norm/persistent/half/nhwc/add-relu", "softmax/log/channel/half/nhwc", "activation/elu/float/nchw",
        "ctc/deterministic/softmax/device/even",
    ]  # fmt: skip
    program = """
        import sys, cupy
        from cudnn_harness.operations import cases
        from cudnn_harness.operations.common import device, library
        from cudnn_shim import core
        from cudnn_shim.bindings import prototypes
        shim = library.Library(prototypes.RawApi(core.load(), core.PREFIX))
        shim.handle = shim.call("cudnnCreate", "handle")
        for case in cases.select(cases.grid(), sys.argv[1:]):
            operation, shim.device = cases.operation_of(case.name), device.Device(cupy, is_timed=False)
            operation.run(shim, case, operation.inputs(case))
    """
    python(program, *names, env={"CUDNN_COMPAT_TRACE": tmp_path / "trace"})
    print((tmp_path / "trace").read_text())
    traced, not_covered = read_trace(tmp_path / "trace")
    unnamed = [[vars(case) | {"name": "", "output": ()} for case in found] for found in (traced, select(grid(), names))]
    # Batch normalisation's inference has no fused form, so it gives a case of its own.
    unnamed[0] = [case for case in unnamed[0] if "epsilon" not in case or case["fusion"]]
    assert (unnamed[0], not_covered) == (unnamed[1], [])


def test_odd_and_bad_calls_get_cudnn_8s_answers(tmp_path, drop_in):
    run(sys.executable, "-m", "tests.calls", drop_in / "libcudnn.so.8", tmp_path / "seen.json", cwd=ROOT)
    recorded, seen = answers.load(FIXTURES / "recordings" / "calls-8.9.7.json"), answers.load(tmp_path / "seen.json")
    assert list(seen) == list(recorded)
    assert answers.disagreements(recorded, seen) == []
