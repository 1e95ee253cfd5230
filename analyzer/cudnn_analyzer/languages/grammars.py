"""Load the tree-sitter grammars, each only when a file needs it."""

from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser


@cache
def _parser(grammar: str) -> Parser:
    return Parser(Language(import_module(f"tree_sitter_{grammar}").language()))


def parse(grammar: str, text: str) -> Node:
    """Parse ASCII text, so that the offsets of the nodes count characters."""
    return _parser(grammar).parse(text.encode("ascii", "replace")).root_node
