"""The outline of any source."""

from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.languages import PYTHONS, Language
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax import c, python, scripts
from cudnn_analyzer.syntax.outline import Outline
from cudnn_analyzer.tree import Tree, per_tree


@per_tree
def python_lines(_tree: Tree, source: Source) -> tuple[list[python.Line], str]:
    return python.lines_of(source.text)


@per_tree
def outline_of(tree: Tree, source: Source) -> Outline:
    if source.language is Language.C:
        return c.outline_of(unit_of(tree, source))
    if source.language in PYTHONS:
        return python.outline_of(source.text, *python_lines(tree, source))
    return (scripts.cmake_outline if source.language is Language.CMAKE else scripts.shell_outline)(source.text)
