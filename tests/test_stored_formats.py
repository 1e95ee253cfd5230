"""What users stored with the first release still opens. That release wrote the files in fixtures/formats."""

import json
import shutil

from cudnn_harness.operations.traces.reading import read_trace
from tests.support import FIXTURES, cli

STORED = FIXTURES / "formats"


def test_settings_and_a_baseline_still_accept_the_same_findings(tmp_path):
    tree = shutil.copytree(STORED / "scan-format-1", tmp_path / "tree")
    accepted = json.loads((tree / "cudnn-baseline.json").read_text())["findings"]
    report = json.loads(cli("scan", "--format=json", cwd=tree).stdout)
    assert (report["findings"], report["baselined"]) == ([], len(accepted))

    with (tree / "src" / "rnn.c").open("a") as source:
        source.write("cudnnAlgorithm_t algorithm;\n")
    report = json.loads(cli("scan", "--format=json", cwd=tree, status=1).stdout)
    assert [finding["symbol"] for finding in report["findings"]] == ["cudnnAlgorithm_t"]


def test_a_recording_still_compares():
    recording = FIXTURES / "recordings" / "cudnn-8.9.7.zip"
    options = "--recording", recording, "--recording", recording, "--cases=rnn/lstm/float", "--cases=life-cycle"
    report = json.loads(cli("verify", *options, "--format=json").stdout)
    assert report["counts"] == {"compared": 31, "unsupported": 0, "not compared": 0}


def test_a_trace_still_gives_the_same_cases():
    cases, _ = read_trace(STORED / "trace-format-1.jsonl")
    assert [case.name for case in cases] == [
        "rnn/traced/half/a417322484",
        "pooling/traced/half/8563627614",
        "lrn/traced/float/251f6122d0",
        "divisive/traced/float/b5a5d61744",
        "convolution/traced/half-tensor/c95b3cda1e",
        "dropout/traced/float/90b6f3577a",
    ]


def test_a_trace_of_graphs_still_gives_the_same_cases():
    cases, _ = read_trace(STORED / "trace-format-1-graphs.jsonl")
    assert [case.name for case in cases] == [
        "graph-convolution/traced/float/a92ec4e989",
        "batch-norm/traced/float/b03735638b",
        "batch-norm/traced/float/b06eb5e02e",
        "graph-convolution/traced/float/832558146e",
        "graph-convolution/traced/float/8f1eeb72e8",
    ]
