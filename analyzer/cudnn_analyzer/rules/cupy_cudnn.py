"""One of CuPy's cuDNN modules, which CuPy 14 removed.

`cupy.cudnn`, `cupyx.cudnn`, `cupy.cuda.cudnn` and `cupy_backends.cuda.libs.cudnn` never supported cuDNN 9. An import
inside `try` is reported too: it fails quietly, and the program loses its fast path.

The shim cures it: make `import cudnn_shim.auto` the program's first import. Nothing is reported in a tree that does so.
The fix adds that line. It is unsafe because it adds a dependency.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import PYTHONS
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import python_lines
from cudnn_analyzer.syntax.python import Line
from cudnn_analyzer.tree import Tree

_MODULE = re.compile(r"(?:cupy|cupyx|cupy\.cuda|cupy_backends\.cuda\.libs)\.cudnn(?![\w])")
_CURE = re.compile(r"^\s*(import\s+cudnn_shim\.auto|from\s+cudnn_shim\s+import\s.*\bauto)\b", re.MULTILINE)
_PATH = re.compile(r"(?<![\w.])[\w.]+")


def _imported(line: Line, code: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Where each import's target is written, its full name, and the name that it is bound to."""
    words = [token.text for token in line.tokens]
    keyword = next((index for index, word in enumerate(words) if word in ("import", "cimport")), None)
    if keyword is None:
        return
    package = "".join(words[words.index("from") + 1 : keyword]) + "." if "from" in words[:keyword] else ""
    for target in re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?").finditer(
        code, line.tokens[keyword].end, line.tokens[-1].end
    ):
        yield target, package + target[1], target[2] or target[1]


def _uses(lines: list[Line], code: str) -> Iterator[tuple[int, int, str]]:
    aliases: dict[str, str] = {}
    reported: set[str] = set()
    for line in lines:
        imports = list(_imported(line, code))
        for target, name, alias in imports:
            if module := _MODULE.match(name):
                reported.add(module[0])
                is_named_first = module[0] != name and not target[1].startswith(module[0])
                yield *((line.tokens[0].start, line.tokens[0].end) if is_named_first else target.span(1)), module[0]
            else:
                aliases[alias] = name
        for token, before in zip(line.tokens, (None, *line.tokens), strict=False) if not imports else ():
            path = _PATH.match(code, token.start) if token.text in aliases else None
            is_dynamic = (
                before
                and before.text == "("
                and re.search(r"(import_module|__import__|find_spec|importorskip)\s*$", code[: before.start][-40:])
            )
            name = token.contents if is_dynamic else aliases[token.text] + path[0][len(token.text) :] if path else ""
            if (module := _MODULE.match(name)) and module[0] not in reported:
                yield token.start, path.end() if path else token.end, module[0]


def _is_provided(tree: Tree, module: str) -> bool:
    """By the shim, or by the tree itself, which is then CuPy or a copy of it."""
    path = "/" + module.replace(".", "/") + "."
    return any(
        path in "/" + source.display or (source.language in PYTHONS and _CURE.search(source.text))
        for source in tree.candidates
    )


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    if source.language not in PYTHONS or "cupy" not in source.text:
        return
    lines, code = python_lines(tree, source)
    for start, end, module in _uses(lines, code):
        if not _is_provided(tree, module) and is_live(tree, source, start):
            first = next(line.tokens[0].start for line in lines if "__future__" not in (t.text for t in line.tokens))
            fix = Fix.unsafe(first, first, "import cudnn_shim.auto  # noqa: F401\n")
            message = f"CuPy 14 has no {module}, and earlier releases need cuDNN 8 for it"
            yield Finding(
                source, start, end, module, message, "make import cudnn_shim.auto the first import", True, fix
            )
