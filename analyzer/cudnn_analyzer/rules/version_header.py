"""A build script reads the version from the wrong header, or reads one digit of the minor.

Since cuDNN 8 the version macros are in `cudnn_version.h`, and a search of `cudnn.h` finds nothing. Since 9.10 the minor
version has two digits, and a pattern for one digit reads 9.19 as 9.1.

Reading `cudnn.h` is not reported where the script also tries `cudnn_version.h`. That fix is unsafe, because it drops
cuDNN 7. The fix of the pattern is safe.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import DEPENDENCY_FILES, Language
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.meaning.words import is_probe, used_words
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree

_MAIN_HEADER = re.compile(r"cudnn(?<!\wcudnn)\.h\b")
_WANTS_VERSION = re.compile(
    r"(?:define|grep|awk|sed|REGEX|re\.|[\"'])[^\n]*?(?<![{$(])\bCUDNN_(MAJOR|MINOR|PATCHLEVEL|\()|define.{0,12}CUDNN_"
)
_READS = re.compile(r"(?i)\bfile\s*\(\s*(READ|STRINGS)|\b(e?grep|cat|awk|sed|head|open|read_text)\b")
_STORES = re.compile(r"(?i)^\s*(set\s*\(|find_file\s*\(|(export\s+)?\w+\s*[:?]?=)")
_ONE_DIGIT = re.compile(
    r"CUDNN_MINOR(?:[^\n\w]|\\+[st]|\[\[:\w+:\]\]){0,24}?(\[0-9\]|\\+d|\[\[:digit:\]\])(?![+*{]|\\+[+{]|\)[+*]|\[0-9|\\+d)"
)


def _wrong_header(tree: Tree, source: Source) -> Iterator[re.Match[str]]:
    outline = outline_of(tree, source)
    if not _WANTS_VERSION.search(outline.code) or re.search(r"cudnn_version(_v9)?\.h|cudnn\w*\*\w*\.h", outline.code):
        return
    matches = [
        (match, outline.text_around(match.start()))
        for match in used_words(tree, source, _MAIN_HEADER)
        if not is_probe(outline, match.start()) and outline.code[match.start() - 1] != "<"
    ]
    reads = [match for match, statement in matches if _READS.search(statement)]
    yield from reads or (
        match for match, statement in matches if _STORES.search(statement) and _READS.search(outline.code)
    )


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    if source.language in (Language.C, *DEPENDENCY_FILES) or "CUDNN_" not in source.text:
        return
    for match in _wrong_header(tree, source) if "cudnn.h" in source.text else ():
        message, fix = "cudnn.h does not define the version", Fix.unsafe(*match.span(), "cudnn_version.h")
        yield Finding(source, *match.span(), "cudnn.h", message, "read cudnn_version.h", fix=fix)
    for match in _ONE_DIGIT.finditer(outline_of(tree, source).code) if "CUDNN_MINOR" in source.text else ():
        if is_live(tree, source, match.start()):
            # Doubled with a star, it means the same in every dialect of regular expression.
            fix = Fix.safe(
                *match.span(1),
                match[1] + ("+" if source.language in (Language.CMAKE, Language.PYTHON) else f"{match[1]}*"),
            )
            message = "this reads one digit of the minor version, so 9.19 becomes 9.1"
            yield Finding(source, *match.span(1), "CUDNN_MINOR", message, "match one or more digits", fix=fix)
