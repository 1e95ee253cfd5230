import textwrap

import pytest

from cudnn_analyzer.scan import scan


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Writes files into an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, contents in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(contents, str)
            (tmp_path / name).write_bytes(textwrap.dedent(contents).encode() if is_text else contents)
        return tmp_path

    return write


@pytest.fixture
def check(tree):
    """Scans files, and expects findings on just the lines that say HIT, all of one rule."""

    def run(rule, files):
        tree(files)
        report = scan(["."])
        assert report.skipped == []
        marked = {
            (name, n) for name, text in files.items() for n, line in enumerate(text.split("\n"), 1) if "HIT" in line
        }
        assert {(found.source.display, found.line, found.rule) for found in report.findings} == {
            (*place, rule) for place in marked
        }
        return report.findings

    return run
