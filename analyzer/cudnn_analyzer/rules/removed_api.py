"""A function, type, enumerator or macro that cuDNN 9 does not have.

Code that names one no longer compiles. Code that looks one up by name, with `dlsym`, `GetProcAddress` or ctypes, fails
when it runs.

It is not reported in a comment or a message, in a branch that the target version rules out, or where the tree defines
the name itself. `cudnn-compat explain NAME` shows the port of each name.

The shim cures compiled uses: build with `$(cudnn-compat flags)`. Names with a plain equivalent on both cuDNN 8 and 9
have a safe fix.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.c.uses import Use
from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import Language
from cudnn_analyzer.meaning.names import uses
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree, per_tree

FIRST_MAJOR = 8


@per_tree
def _missing(tree: Tree) -> frozenset[str]:
    return frozenset(name for name, symbol in tree.catalog.removed.items() if symbol.last < tree.target.version)


def _fix(tree: Tree, use: Use) -> Fix | None:
    token, symbol, text = use.token, tree.catalog.removed[use.name], use.source.text
    if use.source.language is not Language.C or token.text != use.name:
        return None
    if symbol.kind == "macro":
        return Fix.safe(token.start, token.end, tree.catalog.macro_replacement(symbol))
    if symbol.kind == "typedef" and symbol.type == "unsigned int":
        return Fix.safe(token.start, token.end, "unsigned")
    handle = re.compile(r"\s*\((\s*[\w.]+(?:->\w+)*\s*,[ \t]*)").match(text, token.end)
    if handle and f"{use.name}_v8" in tree.catalog.symbols and use.name.endswith("Clip"):  # the same, less the handle
        return Fix.safe(token.start, handle.end(), f"{use.name}_v8{text[token.end : handle.start(1)]}")
    return None


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    for use in uses(tree, source, _missing(tree)):
        major = tree.catalog.removed_in(tree.catalog.removed[use.name]).version.major
        outcome = "looking it up fails" if use.is_lookup else "this does not compile"
        yield Finding(
            use.source,
            use.token.start,
            use.token.end,
            symbol=use.name,
            message=f"cuDNN {major} removed {use.name}, so {outcome}",
            instead=f"use {tree.catalog.port(use.name).instead}",
            # A look-up goes past the overlay. It is cured only where it reaches the drop-in, which this cannot tell.
            shim_cures=not use.is_lookup,
            fix=_fix(tree, use),
        )
