import json
import sys
from collections import Counter

import pytest

from tests.calls import judge
from tests.support import FIXTURES, ROOT, cli, run

pytestmark = pytest.mark.gpu


def test_the_grid_agrees_with_every_judge():
    report = json.loads(cli("verify", "--format", "json").stdout)
    agreeing = Counter(row["judge"] for row in report["comparisons"] if row["verdict"] != "not compared")
    assert len(agreeing) == 3
    assert min(agreeing.values()) >= 150


def test_odd_and_bad_calls_get_cudnn_8s_answers(tmp_path, drop_in):
    run(sys.executable, "-m", "tests.calls", drop_in / "libcudnn.so.8", tmp_path / "seen.json", cwd=ROOT)
    recorded, seen = judge.load(FIXTURES / "recordings" / "calls-8.9.7.json"), judge.load(tmp_path / "seen.json")
    assert list(seen) == list(recorded)
    assert judge.disagreements(recorded, seen) == []
