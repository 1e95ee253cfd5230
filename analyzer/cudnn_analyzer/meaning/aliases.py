"""Names that a tree's headers give to cuDNN's version, such as ``#define DNN_LEVEL CUDNN_VERSION``."""

import re

from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.languages import HEADER_SUFFIXES, Language, suffix_of
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree, per_tree

_VALUE = re.compile(r"(CUDNN_(?:VERSION|MAJOR|MINOR)|cudnnGetVersion\(\))[ \t)]*(?:;|$)", re.MULTILINE)
_NAME = re.compile(r"(?:#\s*define\s+(\w+)|(?:static|inline|constexpr|const)\s[\w:\s]*\b(\w+)\s*=)[\s(]*")


@per_tree
def version_aliases(tree: Tree) -> dict[str, str]:
    """Each such name, and cuDNN's own for the same value."""
    aliases = {}
    for source in tree.candidates:
        if suffix_of(source.name) in HEADER_SUFFIXES and _VALUE.search(source.cudnn_lines):
            code = unit_of(tree, source).code
            for value in _VALUE.finditer(code):
                if name := _NAME.fullmatch(code, code.rfind("\n", 0, value.start()) + 1, value.start()):
                    aliases[name[1] or name[2]] = value[1].removesuffix("()")
    return aliases


def users_of_aliases(tree: Tree) -> list[Source]:
    """The files that can test the version without a mention of cuDNN."""
    names = [name for name in version_aliases(tree) if "cudnn" not in name.lower()]
    known = set(tree.candidates)
    return list(dict.fromkeys(s for name in names for s in tree.mentioning(name, Language.C) if s not in known))
