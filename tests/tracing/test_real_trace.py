"""Judge what a GPU really computed.

The trace has one data gradient in half, which PyTorch 2.11 ran on two engines of cuDNN 9.19, on an H200. Engine 57 uses
tensor cores. Engine 2 has no note, and adds each tile of 128 pixels to the result that it has already stored.

The trace of optical flow has two calls of torchvision's untrained RAFT, from the same machine. One is the sampler's
backward pass, with points that lie on pixels. The other is a filter gradient by engine 17, which uses Winograd's
transform and has no note.
"""

import json
import zipfile

import numpy as np
import pytest

from cudnn_harness.operations.common.passes import Passes
from cudnn_harness.traced.inputs import encoded
from cudnn_harness.traced.judging import Judge
from cudnn_harness.traced.trace import Trace
from tests.support import FIXTURES, cli

FILE = FIXTURES / "formats" / "trace-format-2.zip"
TRACE = Trace(FILE)
CALLS = {call.arguments["engine"]["number"]: call for call in TRACE.calls}
OPTICAL_FLOW = Trace(FIXTURES / "traces" / "optical-flow.zip")
W, DX, DY = "119", "120", "121"


def verify(trace, status):
    return json.loads(cli("verify", "--trace", trace, "--format=json", status=status).stdout)


def test_both_engines_pass():
    assert verify(FILE, status=0)["counts"] == {"compared": 2, "unsupported": 0, "not compared": 0}


def test_engine_2_has_the_bits_of_a_sum_that_is_rounded_between_tiles():
    call = CALLS[2]
    w, dy = (call.tensors[name].values(TRACE.data(call.before[name], call.tensors[name])) for name in (W, DY))
    dx = call.tensors[DX].values(TRACE.results(call)[DX])
    passes = Passes(dx.shape, w.shape, dy.shape, (0, 0), (2, 2), (1, 1), False)
    is_in_first_tile = np.arange(14 * 14).reshape(14, 14) < 128
    first, second = (passes.backward_data(dy * tile, w) for tile in (is_in_first_tile, ~is_in_first_tile))
    assert np.array_equal((first.astype(np.float16) + second).astype(np.float16), dx)


@pytest.mark.parametrize("engine", CALLS)
def test_16_lost_results_are_named_in_their_call_and_no_other(engine, tmp_path):
    spoiled = f"data/{CALLS[engine].after[DX]}"
    with zipfile.ZipFile(FILE) as old, zipfile.ZipFile(tmp_path / "trace", "w") as new:
        for name in old.namelist():
            new.writestr(name, bytes(32) + old.read(name)[32:] if name == spoiled else old.read(name))
    (failure,) = verify(tmp_path / "trace", status=1)["failures"]
    assert failure["case"] == CALLS[engine].name
    assert "16 of 65536 elements" in failure["found"][0]


@pytest.mark.parametrize("call", OPTICAL_FLOW.calls, ids=lambda call: call.name)
def test_optical_flow_passes_and_fails_if_any_result_is_a_thousandth_too_large(call):
    judge, results, engine = Judge(OPTICAL_FLOW, call), OPTICAL_FLOW.results(call), call.arguments.get("engine")
    assert not judge.against_reference(results, engine).is_failure
    for name, data in results.items():
        larger = encoded(call.tensors[name], call.tensors[name].values(data) * 1.001)
        assert judge.against_reference(results | {name: larger}, engine).is_failure
