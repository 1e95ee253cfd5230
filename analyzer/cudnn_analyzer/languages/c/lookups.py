"""Whether a string is the name of a symbol to look up at run time, and not a label or a message."""

import re

from cudnn_analyzer.languages.c.unit import Unit
from cudnn_analyzer.languages.tokens import Tokens

_LOADERS = r"dlv?sym|GetProcAddress\w*"
# People give their own wrappers of those functions names like these.
_WRAPPER = re.compile(
    rf"{_LOADERS}|\w*(sym|proc(?!ess)|resolve|lookup|(load|bind|import|get|find)_?(cudnn_?)?(f(u?n|unc)|api|entry|addr))\w*|load|bind",
    re.IGNORECASE,
)


def _callee(tokens: Tokens, opener: int) -> str:
    index = opener - 1
    if tokens[index].text == ">":  # These are a template's arguments.
        index = next((i for i in range(index, max(index - 40, 0), -1) if tokens[i].text == "<"), index) - 1
    return tokens[index].text if tokens[index].kind == "name" else ""


def _forwards_to_loader(unit: Unit, name: str) -> bool:
    """Return whether a file defines a function or macro of this name around a loader."""
    if any(re.search(_LOADERS, define.body) for define in unit.macros.get(name, ())):
        return True
    tokens = unit.tokens
    for index in tokens.named({name}):
        body = next((i for i in range(index, len(tokens)) if tokens[i].text in ("{", ";")), -1)
        is_definition = tokens[body].text == "{" and tokens.parent(body) == tokens.parent(index)
        if is_definition and re.search(_LOADERS, unit.code[tokens[body].start : tokens[tokens.partner(body)].end]):
            return True
    return False


def is_looked_up(unit: Unit, tokens: Tokens, index: int) -> bool:
    """Return whether a string is looked up. It is among a file's tokens, or those of one of its macros."""
    opener = tokens.parent(index)
    if tokens[opener].text == "(" and (callee := _callee(tokens, opener)):
        return bool(_WRAPPER.fullmatch(callee)) or _forwards_to_loader(unit, callee)
    is_stored = tokens[index - 1].text in ("{", ",", "=") or index == len(tokens) - 1
    return is_stored and bool(re.search(_LOADERS, unit.code))
