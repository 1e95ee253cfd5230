"""Whether a cuDNN name in the code means cuDNN's, or something that the tree defines itself."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.c import headers
from cudnn_analyzer.c.branches import Reach, reach, visible
from cudnn_analyzer.c.declarations import Role, Scope, qualifiers, role_of, scope_of
from cudnn_analyzer.c.unit import Unit, unit_of
from cudnn_analyzer.languages import Language
from cudnn_analyzer.tokens import Tokens
from cudnn_analyzer.tree import Tree, per_tree

_GLOBAL = Scope(frozenset(), -1)


class _Declaration(NamedTuple):
    unit: Unit
    offset: int
    role: Role
    scope: Scope
    is_macro: bool = False


def _scope(tokens: Tokens, index: int) -> Scope:
    scope, opener = scope_of(tokens, index), tokens.parent(index)
    is_parameter = tokens[opener].text == "(" and tokens[index - 1].text + tokens[index + 2].text != "*("
    block = tokens.partner(opener) + 1 if is_parameter else scope.block
    return Scope(scope.names | set(qualifiers(tokens, index)), block)


@per_tree
def _declarations(tree: Tree, name: str) -> list[_Declaration]:
    found = []
    for source in tree.candidates:
        if source.language is Language.C and name in source.text and not headers.is_nvidias(source):
            unit = unit_of(tree, source)
            defines = (directive for directive in unit.macros.get(name, ()) if directive.kind == "define")
            found += [_Declaration(unit, define.start, Role.DEFINITION, _GLOBAL, is_macro=True) for define in defines]
            for index in unit.tokens.named({name}):
                if (role := role_of(unit.tokens, index)) is not Role.USE:
                    scope = _scope(unit.tokens, index)
                    # Only a global prototype can be of cuDNN's own function.
                    found.append(
                        _Declaration(unit, unit.tokens[index].start, Role.DEFINITION if scope.names else role, scope)
                    )
    return found


def _holds(tree: Tree, declaration: _Declaration, unit: Unit, offset: int) -> bool:
    """Whether a declaration is compiled in the default build, or at least whenever the use is."""
    if declaration.unit is unit and set(unit.branches_at(declaration.offset)) <= set(unit.branches_at(offset)):
        return True
    return reach(tree, declaration.unit, declaration.offset) is Reach.BY_DEFAULT


def _in_reach(tree: Tree, unit: Unit, offset: int, name: str) -> Iterator[_Declaration]:
    declarations = _declarations(tree, name)
    is_defined = any(
        d.role is Role.DEFINITION and d.scope == _GLOBAL and not d.is_macro and _holds(tree, d, unit, offset)
        for d in declarations
    )
    for found in declarations:
        if found.unit is unit:
            is_seen = found.offset <= offset or bool(found.scope.names)
        else:
            is_seen = found.scope.block < 0 and found.unit in visible(tree, unit, offset)
        if is_seen and (found.role is Role.DEFINITION or is_defined) and _holds(tree, found, unit, offset):
            yield found


def is_defined_for(tree: Tree, unit: Unit, offset: int, name: str) -> bool:
    """Whether the tree has a definition that some code may mean, whatever its scope."""
    return any(_in_reach(tree, unit, offset, name))


def _opened_namespaces(unit: Unit, name: str) -> set[str]:
    paths = re.findall(rf"\busing\s+(?:namespace\s+([\w:\s]+)|([\w:\s]+)::\s*{name}\s*);", unit.code)
    return set(re.findall(r"\w+", " ".join(map(" ".join, paths))))


def is_trees_own(tree: Tree, unit: Unit, index: int) -> bool:
    """For a name among a file's tokens."""
    tokens, token = unit.tokens, unit.tokens[index]
    if tokens[index - 1].text in (".", "->") or role_of(tokens, index) is Role.DEFINITION:
        return True
    named = set(qualifiers(tokens, index))
    is_global = tokens[index - 1].text == "::" and not named
    for found in _in_reach(tree, unit, token.start, token.text):
        if found.is_macro or found.scope == _GLOBAL or found.offset == token.start:
            return True
        if found.scope.block >= 0:
            if found.scope.block in tokens.parents(index) and not is_global:
                return True
        elif not is_global:
            here = named | scope_of(tokens, index).names | _opened_namespaces(unit, token.text)
            if found.scope.names <= here or (named and named <= found.scope.names):
                return True
    return False
