"""Expand the macro calls that build a cuDNN name from pieces, or may turn a removed name into another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cudnn_analyzer.c import macros
from cudnn_analyzer.c.branches import Reach, reach, visible
from cudnn_analyzer.c.lexer import tokenize
from cudnn_analyzer.c.preprocessor import preprocessor
from cudnn_analyzer.c.unit import Unit, unit_of
from cudnn_analyzer.errors import UnanalysableError
from cudnn_analyzer.languages import Language
from cudnn_analyzer.source import Source
from cudnn_analyzer.tokens import Tokens
from cudnn_analyzer.tree import Tree, per_tree

_QUOTING = "#define COMPAT_QUOTE(...) #__VA_ARGS__\n#define COMPAT_EXPAND(...) COMPAT_QUOTE(__VA_ARGS__)\n"
_PIECE = re.compile(r'\b((?:cudnn|CUDNN)\w*)(?:\s*(?:##|[,)])|"\s*[#\w])')


@dataclass(frozen=True)
class Expansion:
    unit: Unit
    start: int
    end: int
    macros: frozenset[str]
    """Those of the tree that it may go through."""
    tokens: Tokens


@per_tree
def _prefixes(tree: Tree) -> frozenset[str]:
    return frozenset(name[:length] for name in tree.catalog.removed for length in range(5, len(name) + 1))


def _pieces(tree: Tree, text: str) -> list[str]:
    return [piece for piece in _PIECE.findall(text) if piece in _prefixes(tree)]


def _macros_behind(tree: Tree, names: set[str]) -> frozenset[str]:
    index, found = macros.cudnn_file_macros(tree), set()
    pending = [name for name in names if name in index]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += (used for definition in index[name] for used in definition.names() if used in index)
    return frozenset(found)


def _bodies(tree: Tree, names: frozenset[str]) -> str:
    return "\n".join(d.directive.body for name in names for d in macros.cudnn_file_macros(tree)[name])


def _builds_names(tree: Tree, text: str) -> bool:
    """A piece of a name, and the means to join it: a paste, a stringised argument, or a call that takes it."""
    pieces = _pieces(tree, text)
    return bool(pieces) and ("##" in text or any(piece not in tree.catalog.symbols for piece in pieces))


@per_tree
def _makers(tree: Tree) -> frozenset[str]:
    """The macros worth a look where they are called: those that paste or hold a piece, and those that use them."""
    index = macros.cudnn_file_macros(tree)
    found = {n for n in index if any("##" in d.directive.body or _pieces(tree, d.directive.body) for d in index[n])}
    users: dict[str, set[str]] = {}
    for name in index if found else ():
        for used in set(re.findall(r"\w+", " ".join(definition.directive.body for definition in index[name]))):
            users.setdefault(used, set()).add(name)
    pending = list(found)
    while pending:
        pending += (fresh := users.get(pending.pop(), set()) - found)
        found |= fresh
    return frozenset(found)


def _calls(tree: Tree, unit: Unit) -> Iterator[tuple[int, int]]:
    """The first and last token of each outermost call that may build a name."""
    makers = _makers(tree)
    # A search for each is quicker than splitting the file into words, until there are many.
    words = {m for m in makers if m in unit.code} if len(makers) < 100 else makers & set(re.findall(r"\w+", unit.code))
    if re.search(r"cudnn\s*,", unit.code):
        words = words | set(re.findall(r"\b([A-Z_][A-Z_\d]*)\s*\(\s*cudnn\s*,", unit.code))
    last = -1
    for index in unit.tokens.named(words) if words else ():
        is_handed_to_list = unit.tokens[index + 1].text != "(" and unit.tokens.callee(index)
        first = unit.tokens.parent(index) - 1 if is_handed_to_list else index
        if first > last:
            last = (
                min(unit.tokens.partner(first + 1), len(unit.tokens) - 1)
                if unit.tokens[first + 1].text == "("
                else first
            )
            yield first, last


@per_tree
def expansions_in(tree: Tree, unit: Unit) -> list[Expansion]:
    found = []
    for first, last in _calls(tree, unit):
        call = unit.tokens.all[first : last + 1]
        text, start = " ".join(token.text for token in call), call[0].start
        behind = _macros_behind(tree, {token.text for token in call})
        if not _builds_names(tree, f"{text}\n{_bodies(tree, behind)}") or reach(tree, unit, start) is Reach.NEVER:
            continue
        program = macros.gather(tree, unit, start, lambda at=start: visible(tree, unit, at), text, is_condition=False)  # type: ignore[misc]
        answer = preprocessor(tree).constants(f"{_QUOTING}{program.text}auto text = COMPAT_EXPAND({text});")
        if answer is None and _builds_names(tree, _bodies(tree, behind)):
            raise UnanalysableError(f"cannot expand {call[0].text} on line {unit.source.position(start)[0]}")
        expanded = re.sub(r"\\(.)", r"\1", answer["text"]) if answer else text
        found.append(
            Expansion(unit, start, call[-1].end, behind, Tokens(tokenize(re.sub(r'(?<!\\)"\s+"', "", expanded))))
        )
    return found


def expansions_through(tree: Tree, macro: str) -> Iterator[Expansion]:
    """Everywhere in the tree, which includes files that never say cuDNN themselves."""
    callers = [name for name in _makers(tree) if macro in _macros_behind(tree, {name})]
    sources: dict[Source, None] = {}
    for caller in callers:
        sources |= dict.fromkeys(tree.mentioning(caller, Language.C))
    for source in sources:
        yield from (found for found in expansions_in(tree, unit_of(tree, source)) if macro in found.macros)


def building_macros(tree: Tree, unit: Unit) -> list[str]:
    """The macros of a file that hold the start of a name, for others to finish."""
    return [name for name, defines in unit.macros.items() if any(_builds_names(tree, d.body) for d in defines)]
