"""A header that cuDNN 9 does not ship.

`cudnn_ops_infer.h` and its five siblings became `cudnn_ops.h`, `cudnn_cnn.h` and `cudnn_adv.h`, and every `*_v8.h` is
gone. `cudnn.h` includes them all, on every version.

The shim cures an include: build with `$(cudnn-compat flags)`. The fix is safe.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.c import headers
from cudnn_analyzer.c.liveness import is_live
from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import Language
from cudnn_analyzer.meaning.words import is_probe, used_words
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree

_HEADER = re.compile(r"cudnn(?<!\wcudnn)\w*_(?:infer|train|v[5-8])\.h\b")


def _included(tree: Tree, source: Source) -> Iterator[re.Match[str]]:
    unit = unit_of(tree, source)
    for include in unit.includes:
        match = _HEADER.search(unit.code, include.start, include.end)
        if match and not headers.resolve(tree, source, include.included) and is_live(tree, unit, include.start):
            yield match


def _named(tree: Tree, source: Source) -> Iterator[re.Match[str]]:
    for match in used_words(tree, source, _HEADER):
        outline = outline_of(tree, source)
        has_alternative = re.search(r"cudnn(_version)?(_v9)?\.h\b", outline.text_around(match.start()))
        if not has_alternative and not is_probe(outline, match.start()):
            yield match


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    if not _HEADER.search(source.text):
        return
    is_c = source.language is Language.C
    for match in (_included if is_c else _named)(tree, source):
        if match[0] in tree.catalog.removed_headers or match[0].startswith("cudnn_v"):
            instead = "cudnn_version.h" if "version" in match[0] else "cudnn.h"
            is_include = is_c or source.language is Language.CYTHON
            fix = (Fix.safe if is_include or "version" in match[0] else Fix.unsafe)(*match.span(), instead)
            yield Finding(
                source, *match.span(), match[0], f"cuDNN 9 has no {match[0]}", f"use {instead}", is_include, fix
            )
