"""The uses of some of cuDNN's names, in any language."""

from collections.abc import Collection, Iterator

from cudnn_analyzer.c import uses as c_uses
from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.c.uses import CUDNN_WORD, Use
from cudnn_analyzer.languages import PYTHONS, Language
from cudnn_analyzer.meaning import python_names
from cudnn_analyzer.meaning.flow import runs_on
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree


def uses(tree: Tree, source: Source, names: Collection[str]) -> Iterator[Use]:
    if source.language is Language.C:
        found = c_uses.uses(tree, unit_of(tree, source), names)
        # A name must compile whether or not its code runs. A look-up fails only if it does.
        yield from (u for u in found if not u.is_lookup or runs_on(tree, u.source, u.token.start, tree.version))
    elif source.language in PYTHONS and any(word in names for word in CUDNN_WORD.findall(source.text)):
        yield from python_names.uses(tree, source, names)
