"""The legacy programs in fixtures/ train, unedited, through the overlay, the drop-in and the bindings."""

import json
import re
import sys

import pytest

from tests.support import CUDNN_8, FIXTURES, cli, library, run

pytestmark = pytest.mark.gpu
SOURCE = FIXTURES / "programs" / "train_lstm.cpp"


def losses(output):
    found = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    print(output)
    assert len(found) == 7
    assert found[-1] < found[0] / 10
    return found


def assert_replays(expected, *command, **env):
    done = run(*command, env={"CUDNN_COMPAT_REPLAY": 1, "CUDNN_COMPAT_LOG": 1, **env})
    assert done.stdout == expected
    assert done.stderr.count("replay: captured") >= 3, {line for line in done.stderr.splitlines() if "replay" in line}


def test_through_the_overlay(tmp_path):
    run("nvcc", SOURCE, "-o", tmp_path / "train", *cli("flags").stdout.split())
    output = run(tmp_path / "train").stdout
    assert re.match(r"cuDNN 9\d{4}\n", output)
    losses(output)
    assert_replays(output, tmp_path / "train")


def test_built_against_cudnn_8_through_the_drop_in(tmp_path, drop_in):
    real = library(CUDNN_8)
    run("nvcc", SOURCE, "-o", tmp_path / "train", f"-I{CUDNN_8 / 'include'}", f"-L{real.parent}", f"-l:{real.name}")
    on_9 = run(tmp_path / "train", env={"LD_LIBRARY_PATH": drop_in, "CUDNN_COMPAT_LOG": 1})
    assert on_9.stdout.startswith("cuDNN 8907\n")
    assert "cudnn-compat: cudnnRNNBackwardWeights: ok" in on_9.stderr
    on_8 = run(tmp_path / "train", env={"LD_LIBRARY_PATH": real.parent})
    assert losses(on_9.stdout) == pytest.approx(losses(on_8.stdout), rel=1e-3)

    cli("run", "--trace", tmp_path / "trace", "--", tmp_path / "train")
    report = json.loads(cli("verify", "--trace", tmp_path / "trace", "--cudnn", real, "--format", "json").stdout)
    print((tmp_path / "trace").read_text(), report["comparisons"])
    assert {row["case"].rpartition("/")[0] for row in report["comparisons"]} == {"rnn/traced/float"}
    assert_replays(on_9.stdout, tmp_path / "train", LD_LIBRARY_PATH=drop_in)


def test_through_the_import():
    losses(output := run(sys.executable, SOURCE.with_suffix(".py")).stdout)
    assert_replays(output, sys.executable, SOURCE.with_suffix(".py"))
