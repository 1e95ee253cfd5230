"""A build script reads the version from the wrong header, or reads one digit of the minor.

Since cuDNN 8 the version macros are in `cudnn_version.h`, and a search of `cudnn.h` finds nothing. Since 9.10 the minor
version has two digits, and a pattern for one digit reads 9.19 as 9.1.

Before:

```cmake
file(READ "${CUDNN_INCLUDE_DIR}/cudnn.h" text)
string(REGEX MATCH "define CUDNN_MINOR +([0-9])" _ "${text}")
```

After:

```cmake
file(READ "${CUDNN_INCLUDE_DIR}/cudnn_version.h" text)
string(REGEX MATCH "define CUDNN_MINOR +([0-9]+)" _ "${text}")
```

Reading `cudnn.h` is not reported where the script also tries `cudnn_version.h`. That fix is unsafe, because it drops
cuDNN 7. The fix of the pattern is safe in a direct argument of CMake's `string(REGEX)` or of Python's `re`.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.mentions import Mention, mentions
from cudnn_analyzer.analysis.reachability import is_live
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.languages.document import Document, Purpose
from cudnn_analyzer.project.file_kinds import Language

_MAIN_HEADER = re.compile(r"(?<![\w<])cudnn\.h\b")
_WANTS_VERSION = re.compile(
    r"(?:define|grep|awk|sed|REGEX|re\.|[\"'])[^\n]{0,200}?(?<![{$(])\bCUDNN_(MAJOR|MINOR|PATCHLEVEL|\()|define.{0,12}CUDNN_"
)
_READS = re.compile(
    r"(?i)\bfile\s*\(\s*(READ|STRINGS)|\b(e?grep|cat|awk|sed|head|open|read_text|findstr|Select-String)\b"
)
_STORES = re.compile(r"(?i)\s*(set\s*\(|find_file\s*\(|(export\s+)?\w+\s*[:?]?=)")
_DIGIT = r"(?:\[0-9\]|\\+d|\[\[:digit:\]\])"
# A pattern takes more than one digit if a repeat or another digit follows its first, with or without an optional part.
_ONE_DIGIT = re.compile(
    rf"CUDNN_MINOR(?:[^\n\w]|\\+[st]|\[\[:\w+:\]\]){{0,24}}?(?P<digit>{_DIGIT})(?![+*{{]|\\+[+{{]|\)[+*{{]|[?()\\]*{_DIGIT})"
)


def _wrong_headers(document: Document) -> list[Mention]:
    code = document.code
    if not _WANTS_VERSION.search(code) or re.search(r"cudnn_version(_v9)?\.h|cudnn\w*\*\w*\.h", code):
        return []
    found = [mention for mention in mentions(document, _MAIN_HEADER) if not mention.is_from_variable]
    reads = [mention for mention in found if _READS.search(code, *mention.word.statement)]
    stores = [mention for mention in found if _STORES.match(code, mention.word.statement[0])]
    return reads or (stores if _READS.search(code) else [])


def _is_a_known_pattern(document: Document, offset: int) -> bool:
    """Return whether a place is in a pattern whose dialect is known to have ``+``."""
    statement = document.statement_at(offset)
    if document.source.language is Language.CMAKE:
        return bool(re.match(r"(?i)string\s*\(\s*REGEX\b", document.text_around(offset)))
    calls = (expr for expr in statement.expressions() if expr.op == "call" and expr.args) if statement else ()
    is_python = document.source.language is Language.PYTHON
    return is_python and any(
        call.text.startswith("re.") and call.args[0].start <= offset < call.args[0].end for call in calls
    )


def check(document: Document) -> Iterator[Finding]:
    source = document.source
    if source.language is Language.C or not any(name.startswith("CUDNN_") for name in source.cudnn_identifiers):
        return
    for mention in _wrong_headers(document):
        span = mention.start, mention.end
        # A header that is searched for is also the one that gives the include folder.
        fix = Fix(*span, "cudnn_version.h") if mention.is_literal and mention.word.purpose is Purpose.USE else None
        message = "cudnn.h does not define the version"
        yield Finding(source, *span, "cudnn.h", message, "read cudnn_version.h", Consequence.BUILD, fix=fix)
    for match in _ONE_DIGIT.finditer(document.code):
        if is_live(document, match.start()):
            is_safe = _is_a_known_pattern(document, match.start())
            # Doubled with a star, a digit means the same in every dialect of regular expression.
            fix = Fix(*match.span("digit"), match["digit"] + ("+" if is_safe else f"{match['digit']}*"), is_safe)
            message = "this reads one digit of the minor version, so 9.19 becomes 9.1"
            yield Finding(
                source,
                *match.span("digit"),
                "CUDNN_MINOR",
                message,
                "match one or more digits",
                Consequence.SILENT,
                fix=fix,
            )
