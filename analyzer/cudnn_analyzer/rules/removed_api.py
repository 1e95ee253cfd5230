"""A function, type, enumerator or macro that cuDNN 9 does not have.

Code that names one no longer compiles. Code that looks one up by name, as with `dlsym`, gets NULL.

It is not reported in a comment or a message, in a branch that cuDNN 9 rules out, or where the tree defines the name
itself. `cudnn-compat explain NAME` shows the port of each name.

The shim cures it: build with `$(cudnn-compat flags)`.
"""

from collections.abc import Iterator

from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.c.uses import Use, uses
from cudnn_analyzer.finding import Finding
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree


def _finding(tree: Tree, use: Use) -> Finding:
    symbol = tree.catalog.removed[use.name]
    effect = "looking it up fails" if use.is_lookup else "this does not compile"
    return Finding(
        use.source,
        use.token.start,
        use.token.end,
        symbol=use.name,
        message=f"cuDNN {tree.catalog.removed_in(symbol).version.major} removed {use.name}, so {effect}",
        instead=f"use {tree.catalog.port(use.name).instead}",
        # A look-up goes past the overlay. It is cured only where it reaches the drop-in, which this cannot tell.
        shim_cures=not use.is_lookup,
    )


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    return (_finding(tree, use) for use in uses(tree, unit_of(tree, source), tree.catalog.removed))
