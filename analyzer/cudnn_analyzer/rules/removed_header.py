"""A header that cuDNN 9 does not ship.

`cudnn_ops_infer.h` and its five siblings became `cudnn_ops.h`, `cudnn_cnn.h` and `cudnn_adv.h`, and every `*_v8.h` is
gone. `cudnn.h` includes them all, on every version.

Before:

```cpp
#include <cudnn_ops_infer.h>
```

After:

```cpp
#include <cudnn.h>
```

The shim cures an include. Its fix is safe, unless the tree has a `cudnn.h` of its own, or declares a name that the
whole of cuDNN's header would declare again. In a build script the fix is unsafe, and a list of headers has none.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.mentions import Mention, mentions, words_beside
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.fixes.safety import is_declared_by_tree
from cudnn_analyzer.languages.c import headers
from cudnn_analyzer.languages.c.branches import visible
from cudnn_analyzer.languages.c.unit import unit_of
from cudnn_analyzer.languages.document import Document, Purpose
from cudnn_analyzer.project.file_kinds import Language

_HEADER = re.compile(r"(?<!\w)cudnn\w*_(?:infer|train|v[5-8])\.h\b")
_SURVIVOR = re.compile(r"cudnn(_version)?(_v9)?\.h\b")


def _replacement(header: str) -> str:
    return "cudnn_version.h" if "version" in header else "cudnn.h"


def _finding(document: Document, header: str, start: int, end: int, fix: Fix | None) -> Iterator[Finding]:
    if header in document.tree.catalog.removed_headers or header.startswith("cudnn_v"):
        is_include = document.source.language in (Language.C, Language.CYTHON)
        message = f"cuDNN 9 has no {header}"
        yield Finding(
            document.source,
            start,
            end,
            header,
            message,
            f"use {_replacement(header)}",
            Consequence.BUILD,
            is_include,
            fix,
        )


def _fix_of_include(document: Document, included: str, match: re.Match[str]) -> Fix | None:
    tree = document.tree
    source = document.source
    new = _replacement(match[0])
    # The new name must lead to NVIDIA's header, and not to this file or another of the tree's.
    if source.name == new or headers.resolve(tree, source, included.replace(match[0], new)):
        return None
    unit = unit_of(tree, source)
    names = {name for file in (unit, *visible(tree, unit, len(unit.code))) for name in file.source.cudnn_identifiers}
    may_clash = any(is_declared_by_tree(tree, name) for name in names & tree.catalog.symbols.keys())
    return Fix(*match.span(), new, is_safe=not may_clash)


def _in_includes(document: Document) -> Iterator[Finding]:
    unit = unit_of(document.tree, document.source)
    for include in unit.includes:
        match = _HEADER.search(unit.code, include.start, include.end)
        if (
            match
            and not headers.resolve(document.tree, document.source, include.included)
            and document.is_compiled(include.start)
        ):
            yield from _finding(document, match[0], *match.span(), _fix_of_include(document, include.included, match))


def _has_alternative(document: Document, mention: Mention) -> bool:
    """Return whether the header is one of several that are tried in turn. A list of files to use is not that."""
    others = [word.value.text for word in words_beside(document, mention.word)]
    is_one_of_each = sum(bool(_HEADER.search(text)) for text in others) == 1 or mention.word.purpose is Purpose.SEARCH
    is_tried = (
        mention.word.purpose is not Purpose.COPY and is_one_of_each and not re.search("_infer|_train", mention.text)
    )
    return (is_tried or mention.word.purpose is Purpose.SEARCH) and any(map(_SURVIVOR.search, others))


def _in_words(document: Document) -> Iterator[Finding]:
    found = [mention for mention in mentions(document, _HEADER) if not _has_alternative(document, mention)]
    for mention in found:
        can_be_replaced = len(found) == 1 and mention.is_literal and mention.word.purpose is not Purpose.COPY
        is_listed = any(_SURVIVOR.search(word.value.text) for word in words_beside(document, mention.word))
        fix = Fix(mention.start, mention.end, _replacement(mention.text)) if can_be_replaced and not is_listed else None
        yield from _finding(document, mention.text, mention.start, mention.end, fix)


def check(document: Document) -> Iterator[Finding]:
    if document.source.language is not Language.C:
        yield from _in_words(document)
    elif _HEADER.search(document.source.text):
        yield from _in_includes(document)
