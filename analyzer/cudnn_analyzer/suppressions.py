"""``cudnn-compat: ignore[rule, ...]`` in a comment, on a finding's line or alone on the line above it."""

import re

from cudnn_analyzer.finding import Finding

_MARK = re.compile(r"(?:#|//|/\*).*?\bcudnn-compat:\s*ignore(?:\s*\[([^\]]*)\]|(?![\w-]|\s*\[))")
_COMMENT_LINE = re.compile(r"\s*(#\s|#\s*cudnn-compat|//|/\*(?!.*\*/\s*\S))")


def is_suppressed(found: Finding) -> bool:
    if "cudnn-compat:" not in found.source.text:
        return False
    above = found.source.line(found.line - 1) if found.line > 1 else ""
    marks = map(_MARK.search, [found.source.line(found.line), above if _COMMENT_LINE.match(above) else ""])
    return any(mark and (mark[1] is None or found.rule in re.split(r"[\s,]+", mark[1])) for mark in marks)
