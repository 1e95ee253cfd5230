"""`verify -- COMMAND` on real frameworks. They must be installed beside cudnn-compat, and be built for cuDNN 9."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import NEWEST, cli, library, run

pytestmark = pytest.mark.gpu
HERE = Path(__file__).parent


def needs_package(name):
    return pytest.mark.skipif(find_spec(name) is None, reason=f"it needs {name}")


def verify(*program, options=(), status, env=None):
    command = [sys.executable, HERE / "own_programs.py", *program]
    return json.loads(cli("verify", "--format=json", *options, "--", *command, status=status, env=env).stdout)


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        pytest.param("resnet", "convolution-backward-filter/bfloat16", marks=needs_package("torchvision")),
        pytest.param("convnet", "batch-normalization-backward/half", marks=needs_package("torch")),
        pytest.param("optical_flow", "spatial-tf-sampler-backward/float", marks=needs_package("torchvision")),
        pytest.param("efficientnet", "convolution-backward-filter/half", marks=needs_package("torchvision")),
        pytest.param("transformer", "attention-backward/bfloat16", marks=needs_package("torch")),
        pytest.param("attention_with_dropout", "attention-backward/half", marks=needs_package("torch")),
        pytest.param("lstm", "rnn-backward-weights/float", marks=needs_package("torch")),
        pytest.param("jax_model", "attention-backward/bfloat16", marks=needs_package("jax")),
    ],
)
def test_a_right_program_passes(program, kind):
    report = verify(program, options=["--cudnn", NEWEST], status=0, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    judged = {row["case"] for row in report["comparisons"] if row["verdict"] in ("identical", "within tolerance")}
    assert any(case.startswith(kind) for case in judged)


@needs_package("torchvision")
def test_a_fault_in_one_call_is_named_and_no_other(tmp_path):
    faulty = tmp_path / "libcudnn_faulty.so"
    (tmp_path / "versions").write_text("libcudnn.so.9 { global: cudnn*; };")
    options = f"-Wl,--no-as-needed,-rpath={NEWEST}/lib,--version-script={tmp_path}/versions"
    run("g++", "-shared", "-fPIC", HERE / "faulty_plan.cpp", options, library(NEWEST), "-ldl", "-o", faulty)
    (failure,) = verify("resnet", "64", status=1, env={"FAULTY_CUDNN": faulty})["failures"]
    assert failure["case"].startswith("convolution-forward/bfloat16")
    assert [name.startswith("the program") for name in failure["wrong_on"] + failure["right_on"]] == [True, False]


def test_of_all_the_engines_only_the_one_that_is_known_to_be_wrong_is_named():
    report = verify("every_engine", status=None)
    engines = {re.search(r"engine=(\d+)", report["calls"][failure["case"]])[1] for failure in report["failures"]}
    assert report["counts"]["compared"] > 10
    assert engines == {"78"} if "9.19" in report["subjects"][0]["name"] else engines <= {"78"}


@needs_package("torch")
def test_an_overflow_that_only_a_later_run_has_is_named():
    report = verify("overflow", options=["--watch-nan"], status=1)
    (flag,) = [flag for flag in report["flags"] if flag["kind"] == "not finite"]
    assert flag["case"].startswith("convolution-forward/half")
    assert report["failures"] == []
