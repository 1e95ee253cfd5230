"""Where Python and Cython reach a function or type of cuDNN's own library."""

import os
import re
from collections.abc import Collection, Iterator

from cudnn_analyzer.c import headers
from cudnn_analyzer.c.lexer import without_comments
from cudnn_analyzer.c.ownership import is_defined_for
from cudnn_analyzer.c.unit import unit_of
from cudnn_analyzer.c.uses import Use
from cudnn_analyzer.languages import PYTHONS, Language
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of, python_lines
from cudnn_analyzer.syntax.python import block_end
from cudnn_analyzer.tokens import Token, Tokens
from cudnn_analyzer.tree import Tree, per_tree

_LOADS = r"\b(?:CDLL|WinDLL|PyDLL|LoadLibrary|load_library|dlopen)\s*\("


@per_tree
def _externs(tree: Tree, source: Source) -> list[tuple[Token, bool]]:
    """Each name and C spelling in a Cython file's extern blocks, and whether it is cuDNN's and not the header's own."""
    lines, found = python_lines(tree, source)[0], []
    for index, line in enumerate(lines):
        if [token.text for token in line.tokens[:2]] != ["cdef", "extern"]:
            continue
        included = next((token.contents.strip("<>") for token in line.tokens if token.kind == "string"), "")
        header = headers.resolve(tree, source, included) if included else None
        for inner in lines[index : block_end(lines, index)]:
            for token, following in zip(inner.tokens, (*inner.tokens[1:], None), strict=True):
                name = token.contents or token.text
                if name in tree.catalog.symbols and not (following and following.kind == "string"):
                    is_own = header and is_defined_for(tree, unit_of(tree, header), len(header.text), name)
                    found.append((token, not is_own))
    return found


def _declaring_files(tree: Tree, source: Source) -> Iterator[Source]:
    """A Cython file, the .pxd of its own name, and those that it names in a cimport or include."""
    statements = " ".join(re.findall(r"^.*\b(?:cimport|include)\b.*", source.text, re.MULTILINE))
    stems = {os.path.splitext(source.name)[0], *re.findall(r"\w+", statements)}
    others = (s for s in tree.candidates if s.name.endswith((".pxd", ".pxi")) and s.name[:-4] in stems)
    return iter(dict.fromkeys([source, *others]))


def _in_cython(tree: Tree, source: Source, names: Collection[str]) -> Iterator[Use]:
    own = dict(_externs(tree, source))
    yield from (
        Use(source, t, t.contents or t.text)
        for t, is_cudnns in own.items()
        if is_cudnns and (t.contents or t.text) in names
    )
    external = {
        t.text for other in _declaring_files(tree, source) for t, is_cudnns in _externs(tree, other) if is_cudnns
    }
    for line in python_lines(tree, source)[0]:
        yield from (
            Use(source, t, t.text) for t in line.tokens if t.text in names and t.text in external and t not in own
        )


@per_tree
def _defined_in_python(tree: Tree) -> set[str]:
    pattern = r"^\s*(?:def\s+|(?:self\.)?(?=\w+\s*=))(cudnn\w+)"
    return {
        name for s in tree.candidates if s.language in PYTHONS for name in re.findall(pattern, s.text, re.MULTILINE)
    }


def _is_library(tree: Tree, source: Source, owner: str, token: Token) -> bool:
    """Whether ``owner.name`` looks a function up in a loaded library, and is not the tree's or the shim's wrapper."""
    code = python_lines(tree, source)[1]
    if re.search(rf"\b{owner}\s*=[^\n]*{_LOADS}", code):
        return True
    if owner in ("self", "cls", "cudnn_shim") or re.search(rf"\bimport\s+cudnn_shim\s+as\s+{owner}\b", code):
        return False
    function = outline_of(tree, source).function_at(token.start)
    is_in_wrapper = function is not None and function.name == token.text
    return (
        is_in_wrapper
        or token.text not in _defined_in_python(tree)
        or bool(re.match(r"\s*\.\s*(argtypes|restype)", code[token.end :]))
    )


def _is_looked_up(tokens: Tokens, index: int, code: str) -> bool:
    opener, callee = tokens.parent(index), tokens.callee(index)
    if callee and callee != "in":
        has_default = callee == "getattr" and tokens[index + 1].text == "," and tokens[index + 2].text != ")"
        is_loader = callee in ("getattr", "dlsym") or re.search(
            rf"def {callee}\(.*\n(\s+.*\n){{0,8}}?.*getattr\(", code
        )
        return bool(is_loader) and not has_default
    is_subscript = tokens[opener].text == "[" and tokens[opener - 1].kind == "name" and tokens[opener - 1].text != "in"
    return bool(re.search(_LOADS, code)) and (is_subscript or (opener >= 0 and "getattr(" in code))


def _is_guarded_by_try(tree: Tree, source: Source, offset: int) -> bool:
    lines = python_lines(tree, source)[0]
    for index, line in enumerate(lines):
        after = block_end(lines, index) if line.tokens[0].text == "try" else 0
        if 0 < after < len(lines) and line.tokens[0].start < offset < lines[after].tokens[0].start:
            return any(token.text == "AttributeError" for token in lines[after].tokens)
    return False


def _through_ctypes(tree: Tree, source: Source, names: Collection[str]) -> Iterator[Use]:
    lines, code = python_lines(tree, source)
    for tokens in (Tokens(line.tokens) for line in lines):
        for index, token in enumerate(tokens.all):
            name = token.contents or token.text
            if name not in names or tree.catalog.symbols[name].kind != "function":
                continue
            is_attribute = tokens[index - 1].text == "." and _is_library(
                tree, source, re.escape(tokens[index - 2].text), token
            )
            is_lookup = is_attribute or (token.kind == "string" and _is_looked_up(tokens, index, code))
            if is_lookup and not _is_guarded_by_try(tree, source, token.start):
                yield Use(source, token, name, is_lookup=True)


def _in_embedded_c(tree: Tree, source: Source, names: Collection[str]) -> Iterator[Use]:
    """C that a program keeps in a string, to compile when it runs."""
    strings = (token for line in python_lines(tree, source)[0] for token in line.tokens if token.kind == "string")
    for string in (string for string in strings if "cudnn" in string.text and "#if" not in string.text):
        code = without_comments(string.contents)
        offset = string.start + string.text.index(string.contents)
        for call in re.finditer(r"\b(cudnn\w+)(?=\s*\([^;\"]{0,2000}\);)", code):
            if call[1] in names:
                yield Use(source, Token("name", call[1], offset + call.start()), call[1])


def uses(tree: Tree, source: Source, names: Collection[str]) -> Iterator[Use]:
    if source.language is Language.CYTHON:  # a test at run time does not keep it from being compiled
        yield from _in_cython(tree, source, names)
    else:
        found = (*_through_ctypes(tree, source, names), *_in_embedded_c(tree, source, names))
        yield from (use for use in found if is_live(tree, source, use.token.start))
