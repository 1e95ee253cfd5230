"""Two recordings compare with no GPU, so the checks and the reports are tested on edited copies of a real one."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from cudnn_harness import recording
from cudnn_harness.running.subjects import bundled_recording
from tests.support import FIXTURES, cli

POOLING = "pooling/average/float/padded"
CONVOLUTION = "convolution/plain/float-fma/nchw/forward/heuristic"
UNSUPPORTED = "convolution/plain/float/nchw/forward/direct"
REAL = recording.load(bundled_recording())


@pytest.fixture
def verify(tmp_path):
    def run(case, *options, status, about=None, **changes):
        edited = {case: replace(REAL.results[case], **changes)}
        recording.save(recording.Recording(REAL.about | {"cudnn": 91900} | (about or {}), edited), tmp_path / "new.zip")
        files = "--recording", bundled_recording(), "--recording", tmp_path / "new.zip"
        return cli("verify", *files, "--cases", case, *options, status=status).stdout

    return run


def verdicts(output):
    rows = json.loads(output)["comparisons"]
    return [row["verdict"] for row in rows if "9.19" in row["subject"]]


def test_float_rounded_to_half_fails_against_the_version_and_the_reference(verify):
    arrays = REAL.results[CONVOLUTION].arrays
    rounded = arrays | {"y": arrays["y"].astype("f2").astype("f4")}
    assert verdicts(verify(CONVOLUTION, "--format=json", status=0)) == ["identical", "within tolerance", "identical"]
    assert verdicts(verify(CONVOLUTION, "--format=json", status=1, arrays=rounded))[:2] == ["different"] * 2


def test_noise_beyond_the_tolerance_fails(verify):
    assert verdicts(verify(POOLING, "--format=json", status=1, noise=0.1))[2] == "different"


def test_lost_support_is_a_change_only_on_the_same_gpu(verify):
    lost = {"status": 1, "failure": "CUDNN_STATUS_NOT_SUPPORTED", "noise": None}
    assert verdicts(verify(CONVOLUTION, "--format=json", **lost))[0] == "status changed"
    assert verdicts(verify(CONVOLUTION, "--format=json", about={"gpu": "another"}, **lost))[0] == "not compared"


def test_a_run_of_unsupported_cases_does_not_pass(verify):
    assert "nothing was compared" in verify(UNSUPPORTED, status=1)


def test_time_and_the_heuristic_are_flagged_on_the_same_gpu_only(verify):
    changes = {"seconds": 1.0, "algorithm": "fft"}
    flags = json.loads(verify(CONVOLUTION, "--format=json", status=0, **changes))["flags"]
    assert [flag["kind"] for flag in flags] == ["heuristic changed", "slower"]
    assert "slower" in verify(CONVOLUTION, "--max-slowdown=3", "--format=junit", status=1, **changes)
    assert "slower" not in verify(CONVOLUTION, "--max-slowdown=3", status=0, about={"gpu": "another"}, **changes)


def test_a_slower_case_is_shown_once_however_many_libraries_it_is_slower_than(verify, tmp_path):
    slow = {CONVOLUTION: replace(REAL.results[CONVOLUTION], seconds=1.0)}
    recording.save(recording.Recording(REAL.about | {"cudnn": 92900}, slow), tmp_path / "slow.zip")
    third = "--recording", tmp_path / "slow.zip"
    assert len(json.loads(verify(CONVOLUTION, *third, "--format=json", status=0))["flags"]) == 2
    text = verify(CONVOLUTION, *third, status=0)
    assert (text.count(": slower: "), text.endswith("; 1 flag.\n")) == (1, True)


def test_a_case_that_a_recording_lacks_fails_the_run_but_is_not_called_wrong(verify):
    text = verify(POOLING, "--cases", CONVOLUTION, status=1)
    assert ("1 of 1 NOT COMPARED" in text, "FAIL" in text) == (True, False)


def test_every_report_names_the_failure_and_keeps_text_as_text(verify, tmp_path):
    failure, files = "crashed <script>|[a](b)\x1b[2J", [tmp_path / f"r.{end}" for end in ("xml", "md", "html")]
    text = verify(POOLING, *(f"--report={file}" for file in files), status=1, failure=failure, noise=None)
    assert "crashed <script>|[a](b)\\x1b[2J" in text
    assert f"--cases {POOLING}\nFailed" in text
    assert len(ElementTree.parse(files[0]).findall("*/testcase/failure")) == 2
    assert r"crashed \<script\>\|\[a\](b)" in files[1].read_text()
    page = files[2].read_text()
    assert "crashed &lt;script&gt;" in page
    assert ("<circle" in page, "<script" in page, "http" in page) == (True, False, False)


def with_error(size):
    arrays = REAL.results[POOLING].arrays
    wrong = arrays["y"].copy()
    wrong[1, 0, 1, 0] += size
    return arrays | {"y": wrong}


def test_a_failing_case_is_one_entry(verify):
    text = verify(POOLING, status=1, arrays=with_error(1))
    name, call, wrong, found, right = text.partition("Failures:\n")[2].splitlines()[:5]
    assert (name, "shape=(" in call) == (f"  {POOLING}", True)
    assert (wrong, right) == ("    wrong on: cuDNN 9.19.0 (recorded)", "    right on: cuDNN 8.9.7 (recorded)")
    assert "against float64 reference: different" in found
    assert "y[1, 0, 1, 0] is " in found
    assert text.count(f"  {POOLING}") == 1


def test_a_baseline_accepts_known_differences_and_nothing_new(verify, tmp_path):
    known = "--baseline", tmp_path / "known.json"
    verify(POOLING, *known, status=2)
    verify(POOLING, *known, "--write-baseline", status=0, arrays=with_error(0.1))
    assert "accepts differences in 1 case" in verify(POOLING, *known, status=0, arrays=with_error(0.2))
    assert "<failure" not in verify(POOLING, *known, "--format=junit", status=0, arrays=with_error(0.2))
    verify(POOLING, *known, status=1, arrays=with_error(5))
    verify(POOLING, *known, status=1, arrays=with_error(0.1), about={"cudnn": 92000})
    verify(POOLING, *known, status=1, failure="crashed", noise=None)

    # Another job of the matrix keeps the entries, and a run in which the case is right removes them.
    verify(CONVOLUTION, *known, "--write-baseline", status=0)
    verify(POOLING, *known, status=0, arrays=with_error(0.1))
    verify(POOLING, *known, "--write-baseline", status=0)
    verify(POOLING, *known, status=1, arrays=with_error(0.1))


def test_a_baseline_in_format_1_still_accepts(verify):
    verify(POOLING, "--baseline", FIXTURES / "formats/verify-baseline-format-1.json", status=0, arrays=with_error(0.1))


@pytest.mark.parametrize("contents", ["mine", '{"format": 1, "findings": []}', '{"format": 2}'])
def test_what_is_not_a_baseline_is_refused_and_kept(verify, tmp_path, contents):
    (tmp_path / "notes").write_text(contents)
    verify(POOLING, "--baseline", tmp_path / "notes", "--write-baseline", status=2)
    assert (tmp_path / "notes").read_text() == contents


def test_results_of_other_inputs_are_refused(verify):
    assert verify(POOLING, status=2, fingerprint="other") == ""
