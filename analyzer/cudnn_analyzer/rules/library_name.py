"""The file name of a library that cuDNN 9 does not ship.

The number changed (`libcudnn.so.9`, `cudnn64_9.dll`), each `*_infer` and `*_train` pair became one library
(`cudnn_ops`, `cudnn_cnn`, `cudnn_adv`), and there is no single static library.

A name is not reported where cuDNN 9's name is tried too. The shim cures the `.so.8` names where a program opens them:
start it with `cudnn-compat run`. The fix is unsafe: it drops cuDNN 8, and the code may count on its behaviour.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.languages import PROGRAMS
from cudnn_analyzer.meaning.words import is_probe, used_words
from cudnn_analyzer.rules.version_symlink import links_across_versions
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree

_PART = r"(?:ops|cnn|adv)_(?:infer|train)"
_NUMBERED = r"(?:\.so\.[5-8](?:\.\d+)*(?!\d)|64_[5-8](?!\d))"
_LIBRARY = re.compile(
    rf"(?:(?<![\w-])|(?<=-l))(?:(?:lib)?cudnn(?:(?:_{_PART}|_?\*)?{_NUMBERED}|_{_PART}(?:_static)?(?!\w|\.h)|_static(?!\w))|_?{_PART}(?![\w.]))"
)
_NEARBY = 400  # characters: a fallback in a program is often the next statement


# A name that a loop puts together, such as cudnn_${part}_${use}.
_COMPOSED = re.compile(r"cudnn_(?:(?:ops|cnn|adv|\$?[{(]\w*[})])_(?:\$?[{(]\w*[})])|\$?[{(]\w*[})]_(?:infer|train))")


def _composed(tree: Tree, source: Source) -> Iterator[Finding]:
    for match in used_words(tree, source, _COMPOSED):
        if re.search(
            r"(?<![a-z])(infer|train)(?![a-z])",
            outline_of(tree, source).code[max(match.start() - _NEARBY, 0) : match.end()],
        ):
            message = "cuDNN 9 has no separate libraries for inference and training"
            yield Finding(source, *match.span(), match[0], message, "use cudnn_ops, cudnn_cnn and cudnn_adv")


def _on_9(name: str) -> str:
    merged = re.sub(r"_(infer|train)", "", name)
    return re.sub(r"(\.so\.|64_)[5-8][.\d]*", r"\g<1>9", merged)


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    yield from _composed(tree, source)
    has_part = any(f"{part}_{use}" in source.text for part in ("ops", "cnn", "adv") for use in ("infer", "train"))
    for match in used_words(tree, source, _LIBRARY, has_part):
        outline, name, new = outline_of(tree, source), match[0], _on_9(match[0])
        found = outline.statement_at(match.start())
        statement = outline.code[found.start : found.end] if found else ""
        nearby = (
            outline.code[max(match.start() - _NEARBY, 0) : match.end() + _NEARBY]
            if source.language in PROGRAMS
            else statement
        )
        has_alternative = new != name and re.search(rf"{re.escape(new.removeprefix('lib'))}(?!\w)", nearby)
        is_variable = outline.code[match.start() - 1] in "{$" or re.match(r"\s*=", outline.code[match.end() :][:9])
        if has_alternative or is_variable or is_probe(outline, match.start()) or links_across_versions(statement):
            continue
        instead = (
            f"use {new}" if new != name else "link cuDNN 9's parts, such as cudnn_graph_static and cudnn_ops_static"
        )
        is_opened = source.language in PROGRAMS and name.endswith(".so.8") and outline.code[match.start() - 1] != "/"
        fix = Fix.unsafe(*match.span(), new) if new != name else None
        yield Finding(source, *match.span(), name, f"cuDNN 9 has no library named {name}", instead, is_opened, fix)
