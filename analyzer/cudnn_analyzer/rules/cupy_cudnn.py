"""One of CuPy's cuDNN modules, which CuPy 14 removed.

`cupy.cudnn`, `cupyx.cudnn`, `cupy.cuda.cudnn` and `cupy_backends.cuda.libs.cudnn` never supported cuDNN 9. An import
inside `try` is reported too: it fails quietly, and the program loses its fast path.

Before:

```python
from cupy import cudnn
```

After:

```python
import cudnn_shim.auto
from cupy import cudnn
```

The shim cures it, if its import runs first: earlier in the file, in a package's `__init__.py`, or in every file that
imports this one. The fix adds that line. It is unsafe because it adds a dependency.
"""

import os
import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.reachability import may_run
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.languages.front_ends import document_of
from cudnn_analyzer.languages.python.document import PythonDocument
from cudnn_analyzer.project.file_kinds import Language
from cudnn_analyzer.project.tree import Tree, per_tree

_MODULE = re.compile(r"(?:cupy|cupyx|cupy\.cuda|cupy_backends\.cuda\.libs)\.cudnn(?!\w)")
_MOST_STEPS = 4


def _python_file(tree: Tree, path: str, word: str) -> PythonDocument | None:
    source = tree.read_if_possible(path, Language.PYTHON, word) if os.path.isfile(path) else None
    document = document_of(tree, source) if source else None
    return document if isinstance(document, PythonDocument) else None


@per_tree
def _modules_that_load_the_shim(tree: Tree) -> set[str]:
    documents = (
        document_of(tree, source) for source in tree.candidates_in(Language.PYTHON) if "cudnn_shim" in source.text
    )
    loaders = [document for document in documents if isinstance(document, PythonDocument) and _imports_shim(document)]
    return {document.module_name for document in loaders}


def _imports_shim(document: PythonDocument, before: int | None = None, wrappers: frozenset[str] = frozenset()) -> bool:
    """Return whether a file imports the shim, or a module that does, at start-up and before a place."""
    in_function = before is not None and document.function_at(before) is not None
    return any(
        one.is_at_start_up and (before is None or in_function or one.start < before)
        for one in document.module.imports
        if one.path == "cudnn_shim.auto" or not wrappers.isdisjoint(one.path.split("."))
    )


def _runs_after_the_shim(document: PythonDocument, offset: int, steps: int = _MOST_STEPS) -> bool:
    tree = document.tree
    path = document.source.path
    loaders = _modules_that_load_the_shim(tree)
    if _imports_shim(document, offset, frozenset(loaders - {document.module_name})):
        return True
    if not loaders or not steps or "__main__" in document.source.text:
        return False
    # Python runs the __init__.py of each package around a module first, and pytest does the same with conftest.py.
    folder = os.path.dirname(path)
    first = [os.path.join(folder, "conftest.py")] if document.source.name.startswith("test_") else []
    while os.path.isfile(package := os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        first += [package] if package != path else []
        folder = os.path.dirname(folder)
    for earlier in filter(None, (_python_file(tree, file, "cudnn_shim") for file in first)):
        own = [one.start for one in earlier.module.imports if document.module_name in one.path.split(".")]
        if _imports_shim(earlier, min(own, default=None)):
            return True
    paths = (other for other, language in tree.files.items() if language is Language.PYTHON and other != path)
    files = filter(None, (_python_file(tree, other, document.module_name) for other in paths))
    imports = [
        (file, one) for file in files for one in file.module.imports if document.module_name in one.path.split(".")
    ]
    return bool(imports) and all(_runs_after_the_shim(file, one.start, steps - 1) for file, one in imports)


@per_tree
def _is_part_of_tree(tree: Tree, module: str) -> bool:
    """Return whether the tree has the module itself, and so is CuPy or a copy of it."""
    path = "/" + module.replace(".", "/") + "."
    return any(path in "/" + source.display for source in tree.candidates)


def _uses(document: PythonDocument) -> Iterator[tuple[int, int, str]]:
    imported = set()
    for one in document.module.imports:
        if module := _MODULE.match(one.path):
            imported.add(module[0])
            if _MODULE.match(one.module):  # In ``from cupy.cudnn import name``, the finding goes on the keyword.
                yield one.statement_start, one.statement_start + len("from"), module[0]
            else:
                yield one.start, one.end, module[0]
    for statement in document.structure.statements:
        for expr in statement.expressions():
            module = _MODULE.match(expr.text) if expr.op in ("name", "call") else None
            if module and module[0] not in imported:
                yield expr.start, expr.token.end, module[0]


def _fix(document: PythonDocument) -> Fix | None:
    imports = [one for one in document.module.imports if one.is_at_start_up and one.module != "__future__"]
    if document.source.language is Language.NOTEBOOK or not imports:
        return None
    start = imports[0].statement_start
    is_at_margin = document.source.position(start)[1] == 1
    return Fix(start, start, "import cudnn_shim.auto  # noqa: F401\n") if is_at_margin else None


def check(document: Document) -> Iterator[Finding]:
    source = document.source
    if not isinstance(document, PythonDocument) or "cudnn" not in source.cudnn_identifiers or "cupy" not in source.text:
        return
    for start, end, module in _uses(document):
        if (
            not _is_part_of_tree(document.tree, module)
            and may_run(document, start)
            and not _runs_after_the_shim(document, start)
        ):
            message = f"CuPy 14 has no {module}, and earlier releases need cuDNN 8 for it"
            instead = "make import cudnn_shim.auto the first import"
            yield Finding(
                document.source, start, end, module, message, instead, Consequence.HOLDS, True, _fix(document)
            )
