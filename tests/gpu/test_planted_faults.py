"""verify must fail on a library with a fault in it, in the cases that the fault touches and no others."""

import json
from pathlib import Path

import pytest

from tests.support import CUDNN_8, cli, run

pytestmark = pytest.mark.gpu
RNN, POOLING = "rnn/lstm/float/plain", "pooling/average/float/padded"
GROUPED, EXACT = (f"convolution/{name}/nchw/forward/implicit-gemm" for name in ("grouped/float", "plain/float-fma"))
FIRST_ENGINE, EACH_ENGINE = (f"graph-convolution/plain/float/nchw/forward/{name}" for name in ("heuristic", "each"))
FAULTS = {
    "none": set(),
    "swapped-gates": {RNN},
    "dropped-bias": {RNN},
    "overwritten-gradient": {RNN},
    "padding-off-by-one": {POOLING},
    "wrong-group-count": {GROUPED},
    "float-in-half": {EXACT},
    "one-engine": {EACH_ENGINE},
}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    cli("install", folder)
    run(
        "nvcc", "-shared", "-std=c++17", "-w", "-Xcompiler=-fPIC", Path(__file__).with_name("faulty_cudnn.cpp"),
        f"-I{CUDNN_8}/include", f"-L{folder}/lib", "-Xlinker=--no-as-needed,-soname=libcudnn.so.8",
        "-l:libcudnn_adv_train.so.8", "-o", folder / "lib" / "libcudnn.so.8",
    )  # fmt: skip
    return folder / "lib"


@pytest.mark.parametrize("fault", FAULTS)
def test_fault(faulty, fault):
    cases = [RNN, POOLING, EXACT if fault == "float-in-half" else GROUPED]
    cases += [FIRST_ENGINE, EACH_ENGINE] if fault in ("none", "one-engine") else []
    options = ["--cudnn", faulty, "--record", faulty / f"{fault}.zip", *(f"--cases={case}" for case in cases)]
    done = cli("verify", *options, "--format=json", env={"FAULT": fault}, status=int(fault != "none"))
    rows = json.loads(done.stdout)["comparisons"]
    assert {row["case"] for row in rows if row["verdict"] in ("different", "status changed")} == FAULTS[fault]
