"""The table of odd and bad calls, as far as it runs with no GPU. tests/gpu/test_numbers.py runs all of it."""

import sys

import pytest

from tests.calls import answers, rows
from tests.support import CUDNN_8, FIXTURES, RELEASES, ROOT, library, run

# cuDNN 8 leaves parts of its descriptors uninitialised. This makes them zeros.
ZEROED_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"}


@pytest.fixture(scope="module")
def recorded():
    return answers.load(FIXTURES / "recordings" / "calls-8.9.7.json")


def host_answers(recorded, dispatcher, folder, env, *options):
    run(sys.executable, "-m", "tests.calls", dispatcher, folder / "seen.json", "--no-gpu", *options, env=env, cwd=ROOT)
    return answers.host_only(recorded, answers.load(folder / "seen.json"))


def test_every_row_is_recorded(recorded):
    assert list(recorded) == [row.name for row in rows.all_rows()]


def test_the_shim_answers_as_cudnn_8_did(recorded, drop_in, on_each_9, tmp_path):
    seen = host_answers(recorded, drop_in / "libcudnn.so.8", tmp_path, on_each_9)
    assert len(seen) > 3000
    if on_each_9["CUDNN_COMPAT_LIBRARY"].is_relative_to(RELEASES["9.1.0"]):  # It refuses an empty sequence.
        empty = [name for name in seen if name.endswith("padded, empty sequence") and seen[name] != recorded[name]]
        assert {seen.pop(name)["status"] for name in empty} == {3}
    assert answers.disagreements(recorded, seen) == []


def test_real_cudnn_8_still_answers_as_recorded(recorded, tmp_path):
    seen = host_answers(recorded, library(CUDNN_8), tmp_path, ZEROED_HEAP)
    # Without a device, a call that would fault on one gets no further than any other.
    seen = {name: answer for name, answer in seen.items() if recorded[name]["status"] != "crash"}
    assert len(seen) > 3000
    assert answers.disagreements(recorded, seen) == []


def test_a_wrong_answer_is_a_disagreement(recorded):
    name = "cudnnRNNForwardTraining: valid"
    right = recorded[name]
    for wrong in ({"status": 3}, {"status": "crash"}, right | {"sums": [1.01 * value for value in right["sums"]]}):
        assert answers.disagreements(recorded, {name: wrong})


@pytest.mark.parametrize("function", ["cudnnRNNForwardInference", "cudnnGetRNNWorkspaceSize"])
def test_a_wrong_internal_error_is_not_blamed_on_the_missing_gpu(recorded, drop_in, on_newest, tmp_path, function):
    (tmp_path / "faulty.c").write_text(f"int {function}() {{ return 4; }}")
    linking = "-Wl,--no-as-needed", f"-Wl,-rpath={drop_in}", drop_in / "libcudnn.so.8"
    run("gcc", "-shared", "-fPIC", tmp_path / "faulty.c", "-o", tmp_path / "faulty.so", *linking)
    seen = host_answers(recorded, tmp_path / "faulty.so", tmp_path, on_newest, f"--match=^{function}: valid$")
    assert len(answers.disagreements(recorded, seen)) == 1
