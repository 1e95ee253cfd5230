"""Find where C code uses some of cuDNN's names: plainly, through macros, or by looking them up."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cudnn_analyzer.c import expansions, macros
from cudnn_analyzer.c.declarations import Role, role_of
from cudnn_analyzer.c.liveness import is_live
from cudnn_analyzer.c.lookups import is_looked_up
from cudnn_analyzer.c.ownership import is_defined_for, is_trees_own
from cudnn_analyzer.c.unit import Unit
from cudnn_analyzer.source import Source
from cudnn_analyzer.tokens import Token, Tokens
from cudnn_analyzer.tree import Tree

CUDNN_WORD = re.compile(r"(?:cudnn|CUDNN)\w+")


class Use(NamedTuple):
    source: Source
    token: Token
    """The name, or the piece of it that is written there."""
    name: str
    is_lookup: bool = False


def _is_lookup(tree: Tree, unit: Unit, tokens: Tokens, index: int, names: Collection[str]) -> bool:
    name = tokens[index].contents
    return name in names and tree.catalog.symbols[name].kind == "function" and is_looked_up(unit, tokens, index)


def _loose(
    tree: Tree, unit: Unit, tokens: Tokens, offset: int, names: Collection[str]
) -> Iterator[tuple[int, str, bool]]:
    """The uses among tokens that stand outside the file's own: a macro's body, or its expansion."""
    for index, token in enumerate(tokens.all):
        if _is_lookup(tree, unit, tokens, index, names):
            yield index, token.contents, True
        if (
            token.text not in names
            or tokens[index - 1].text in (".", "->", "#", "##")
            or tokens[index + 1].text == "##"
        ):
            continue
        if role_of(tokens, index) is not Role.DEFINITION and not is_defined_for(tree, unit, offset, token.text):
            yield index, token.text, False


def _survives(name: str, found: list[expansions.Expansion]) -> bool:
    """Whether a name that is handed to a macro comes out as itself, and not as, say, its _v8."""
    return not found or any(name in (token.text, token.contents) for one in found for token in one.tokens.all)


def _in_code(tree: Tree, unit: Unit, names: Collection[str]) -> Iterator[Use]:
    for index, token in enumerate(unit.tokens.all):
        if token.text in names and is_live(tree, unit, token.start) and not is_trees_own(tree, unit, index):
            around = [one for one in expansions.expansions_in(tree, unit) if one.start <= token.start < one.end]
            if _survives(token.text, around):
                yield Use(unit.source, token, token.text)
        elif _is_lookup(tree, unit, unit.tokens, index, names) and is_live(tree, unit, token.start):
            yield Use(unit.source, token, token.contents, is_lookup=True)


def _in_directives(tree: Tree, unit: Unit, names: Collection[str]) -> Iterator[Use]:
    for directive in unit.directives:
        if directive.kind not in ("define", "if", "elif") or not any(
            w in names for w in CUDNN_WORD.findall(directive.body)
        ):
            continue
        is_define = directive.kind == "define"
        tokens = Tokens(unit.body_tokens(directive)[is_define:])
        probed = set(re.findall(r"defined[\s(]*(\w+)", directive.body))  # asking whether it is there is no use of it
        for index, name, is_lookup in _loose(tree, unit, tokens, directive.start, names):
            if name in probed or not is_live(tree, unit, tokens[index].start):
                continue
            if not is_define or _survives(name, list(expansions.expansions_through(tree, directive.macro))):
                yield Use(unit.source, tokens[index], name, is_lookup)


def _written_piece(tree: Tree, expansion: expansions.Expansion, name: str) -> tuple[Source, Token] | None:
    """The longest part of a pasted name that is written out, in the call or else in a macro. None if all of it is."""
    unit = expansion.unit
    written = [
        (unit.source, token)
        for token in unit.tokens.all[unit.tokens.at(expansion.start) : unit.tokens.at(expansion.end)]
    ]
    for macro in sorted(expansion.macros):
        for definition in macros.cudnn_file_macros(tree)[macro]:
            if is_live(tree, definition.unit, definition.directive.start):
                written += ((definition.unit.source, t) for t in definition.unit.body_tokens(definition.directive))
    if any(name in (token.text, token.contents) for _, token in written):
        return None
    pieces = [(s, t) for s, t in written if t.kind != "op" and len(t.text) > 1 and (t.contents or t.text) in name[1:]]
    return max(pieces, key=lambda piece: len(piece[1].text), default=written[0])


def _pasted(tree: Tree, unit: Unit, names: Collection[str]) -> Iterator[Use]:
    found = list(expansions.expansions_in(tree, unit))
    for macro in expansions.building_macros(tree, unit):
        found += expansions.expansions_through(tree, macro)
    for expansion in dict.fromkeys(found):
        for _, name, is_lookup in _loose(tree, expansion.unit, expansion.tokens, expansion.start, names):
            if (piece := _written_piece(tree, expansion, name)) and is_live(tree, expansion.unit, expansion.start):
                yield Use(*piece, name, is_lookup)


def uses(tree: Tree, unit: Unit, names: Collection[str]) -> Iterator[Use]:
    """Those that can be compiled, and that mean cuDNN's own name. A pasted one may be reported in another file."""
    if any(word in names for word in CUDNN_WORD.findall(unit.code)):
        yield from _in_code(tree, unit, names)
        yield from _in_directives(tree, unit, names)
    yield from _pasted(tree, unit, names)
