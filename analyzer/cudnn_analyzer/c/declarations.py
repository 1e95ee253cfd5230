"""Tell a declaration of a name from a use of it, and find the scope that it is in."""

from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from cudnn_analyzer.tokens import Tokens

# After these, a name is part of an expression or names a type. After any other word, it is being declared.
_NOT_A_TYPE = frozenset(
    (
        "return else do case goto throw new delete sizeof and or not co_return co_await co_yield using friend "
        "typedef typename const constexpr volatile static extern inline virtual mutable register thread_local "
        "explicit enum struct class union public private protected "
    ).split()
)
_RECORDS = ("struct", "class", "union")
_AFTER_PARAMETERS = frozenset("const noexcept override final throw -> & && __attribute__".split())


class Role(Enum):
    USE = auto()
    PROTOTYPE = auto()
    """Of a function that is defined elsewhere: perhaps in cuDNN."""
    DEFINITION = auto()


class Scope(NamedTuple):
    names: frozenset[str]
    """The namespaces and classes around a place."""
    block: int
    """The opening brace of the innermost block of a function, or -1."""


def _head(tokens: Tokens, index: int) -> list[str]:
    """The words of a statement before a token, leaving out what is in round and square brackets."""
    words: list[str] = []
    index -= 1
    while index >= 0 and tokens[index].text not in (";", "{", "}") and len(words) < 64:
        words.append(tokens[index].text)
        index = (tokens.partner(index) if tokens[index].text in (")", "]") else index) - 1
    return words[::-1]


def _follows_type(tokens: Tokens, index: int, is_function: bool) -> bool:
    index -= 2 * len(qualifiers(tokens, index))
    start = index
    while tokens[index - 1].text in ("*", "&") or (index < start and tokens[index - 1].text == "const"):
        index -= 1
    before = tokens[index - 1]
    if before.text == ")":
        return tokens[tokens.partner(index - 1) - 1].text in ("decltype", "typeof", "__typeof__")
    if before.text == ">":
        head = set(_head(tokens, index))
        return "<" in head and not {"(", "=", "return"} & head
    if before.kind != "name" or before.text in _NOT_A_TYPE:
        return False
    # `a & name` and `a * name(x)` may be expressions.
    signs_of_expression = {"=", "return", "("} if is_function else {"=", "return"}
    return index == start or signs_of_expression.isdisjoint(_head(tokens, index))


def _function_role(tokens: Tokens, index: int) -> Role:
    after = tokens[tokens.partner(index + 1) + 1].text
    if not _follows_type(tokens, index, is_function=True):
        return Role.USE
    if after == "{" or after == "=":
        return Role.DEFINITION
    if after in _AFTER_PARAMETERS:
        end = next(i for i in range(tokens.partner(index + 1), len(tokens) + 1) if tokens[i].text in ("{", ";", ""))
        return Role.DEFINITION if tokens[end].text == "{" else Role.PROTOTYPE
    is_in_function = scope_of(tokens, index).block >= 0 and "extern" not in _head(tokens, index)
    return Role.PROTOTYPE if after == ";" and not is_in_function else Role.USE


def role_of(tokens: Tokens, index: int) -> Role:
    before, after, opener = tokens[index - 1].text, tokens[index + 1].text, tokens.parent(index)
    if tokens[opener].text == "{" and before in ("{", ",") and "enum" in _head(tokens, opener):
        return Role.DEFINITION
    if before in (*_RECORDS, "enum", "using") and after in ("{", ":", "=", "final"):
        return Role.DEFINITION
    if before == "*" and opener == index - 2 and after == ")" and tokens[index + 2].text == "(":  # a function pointer
        return (
            Role.DEFINITION
            if tokens[opener - 1].kind == "name" and tokens[opener - 1].text not in _NOT_A_TYPE
            else Role.USE
        )
    if after == "(":
        return _function_role(tokens, index)
    if after not in (";", "=", "[", "{", ",", ")"):
        return Role.USE
    if before == "}":
        return (
            Role.DEFINITION
            if after in (";", ",") and "typedef" in _head(tokens, tokens.partner(index - 1))
            else Role.USE
        )
    return Role.DEFINITION if _follows_type(tokens, index, is_function=False) else Role.USE


def qualifiers(tokens: Tokens, index: int) -> list[str]:
    """``["a", "b"]`` for ``a::b::name``."""
    names = []
    while (
        tokens[index - 1].text == "::"
        and tokens[index - 2].kind == "name"
        and tokens[index - 2].text not in _NOT_A_TYPE
    ):
        index -= 2
        names.append(tokens[index].text)
    return names[::-1]


def scope_of(tokens: Tokens, index: int) -> Scope:
    names: set[str] = set()
    block = -1
    for opener in tokens.parents(index):
        if tokens[opener].text != "{":
            continue
        head = _head(tokens, opener)
        keywords = [i for i, word in enumerate(head) if word in ("namespace", *_RECORDS)]
        if keywords and ")" not in head[keywords[-1] :]:  # with a class's bases, whose names it also sees
            names |= {word for word in head[keywords[-1] + 1 :] if word.isidentifier()} - _NOT_A_TYPE
        elif "enum" not in head and head[-2:-1] != ["extern"]:
            block = max(block, opener)
            names |= {word for word, following in pairwise(head) if following == "::"} - {"std"}
    return Scope(frozenset(names), block)
