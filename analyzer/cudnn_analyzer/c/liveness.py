"""Whether a place in a C file can end up in a CUDA build against the target cuDNN."""

import re
from collections.abc import Iterator

from cudnn_analyzer.c import headers
from cudnn_analyzer.c.branches import Reach, reach
from cudnn_analyzer.c.unit import Unit, unit_of
from cudnn_analyzer.languages import HEADER_SUFFIXES, Language, suffix_of
from cudnn_analyzer.tree import Tree

Place = tuple[Unit, int]


def _includes_of(tree: Tree, unit: Unit) -> Iterator[Place]:
    for source in tree.mentioning(unit.source.name, Language.C):
        includer = unit_of(tree, source)
        for include in includer.includes:
            if (
                include.included.endswith(unit.source.name)
                and headers.resolve(tree, source, include.included) is unit.source
            ):
                yield includer, include.start


def _uses_of(tree: Tree, macro: str) -> Iterator[Place]:
    for source in tree.mentioning(macro, Language.C):
        unit = unit_of(tree, source)
        for match in re.finditer(rf"\b{macro}\b", unit.code):
            directive = unit.directive_at(match.start())
            is_in_body = directive and directive.kind == "define" and match.start() > directive.body_start
            if not directive or directive.kind in ("if", "elif") or is_in_body:
                yield unit, match.start()


def _is_wanted(tree: Tree, key: object, users: Iterator[Place]) -> bool:
    """A header or macro is dead if the tree uses it in dead code only. If the tree never uses it, others may."""
    if key not in tree.memo:
        tree.memo[key] = True  # while a cycle of uses is being followed
        verdicts = (is_live(tree, *place) for place in users)
        tree.memo[key] = next(verdicts, True) or any(verdicts)
    return bool(tree.memo[key])


def is_live(tree: Tree, unit: Unit, offset: int) -> bool:
    if headers.is_nvidias(unit.source) or reach(tree, unit, offset) is Reach.NEVER:
        return False
    directive = unit.directive_at(offset)
    macro = directive.macro if directive and directive.kind == "define" else ""
    if macro and not _is_wanted(tree, ("macro", macro), _uses_of(tree, macro)):
        return False
    is_header = suffix_of(unit.source.name) in HEADER_SUFFIXES
    return not is_header or _is_wanted(tree, ("header", unit), _includes_of(tree, unit))
