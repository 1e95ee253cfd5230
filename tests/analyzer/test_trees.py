"""Scan the small trees in ``trees/``.

In those files ``=== title`` starts a tree, and ``--- path`` starts one of its files. Each other line is a line of that
file, after a margin of two characters. A margin of ``!`` means that the line has a finding. No other line has one.
"""

import re
from pathlib import Path

import pytest

from cudnn_analyzer.scan import scan


def _sections(text, mark):
    _, *parts = re.split(rf"(?m)^{mark} (.*)\n", text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


TREES = {
    f"{file.stem}: {title}": _sections(body, "---")
    for file in sorted(Path(__file__).with_name("trees").glob("*.txt"))
    for title, body in _sections(file.read_text(), "===").items()
}


@pytest.mark.parametrize("files", TREES.values(), ids=TREES)
def test_findings_are_on_the_marked_lines(tree, files):
    tree({path: re.sub(r"(?m)^..", "", text).encode() for path, text in files.items()})
    report = scan(["."])
    marked = {
        (path, number, line[2:])
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if line.startswith("!")
    }
    assert report.skipped == []
    assert {(found.source.display, found.line, found.source.line(found.line)) for found in report.findings} == marked
