"""A function that cuDNN 9 has deprecated, and that still works.

Pooling, convolution, activation, batch normalisation and more are deprecated in favour of the graph API. Nothing needs
to change today. These uses are counted, and listed with `--show-deprecated`. They never fail a scan.
"""

from collections.abc import Iterator

from cudnn_analyzer.finding import Finding
from cudnn_analyzer.meaning.names import uses
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree, per_tree

IS_NOTE = True


@per_tree
def _deprecated(tree: Tree) -> frozenset[str]:
    functions = tree.catalog.functions(tree.target)
    return frozenset(f.name for f in functions if f.deprecated and f.deprecated <= tree.version)


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    for use in uses(tree, source, _deprecated(tree)):
        message = f"cuDNN 9 deprecates {use.name}, which still works"
        yield Finding(use.source, use.token.start, use.token.end, use.name, message, "nothing, for now")
