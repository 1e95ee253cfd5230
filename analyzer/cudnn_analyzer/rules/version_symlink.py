"""cuDNN 9 is linked or copied under cuDNN 8's name, or the reverse.

The name is all that it gains. cuDNN 9 lacks the symbol versions and the 55 functions that a cuDNN 8 program asks for,
and numbers its statuses otherwise. The program fails to load, or runs and misreads its errors.

The shim cures it: `cudnn-compat install DIR` writes real `.so.8` libraries that run on cuDNN 9.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding
from cudnn_analyzer.meaning.words import used_words
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree

_EIGHT = re.compile(
    r"libcudnn[\w${}]*\.so\.8(?!\d)|cudnn\w*64_8(?!\d)|\$\{\w+%[^}]*9\}\.?(?:so\.)?8|\$\{\w+/[^/}]*9/[^}]*8\}"
)
_NINE = re.compile(r"\.so\.9|64_9|\$\{\w+[%/][^}]*9")
_VERB = re.compile(r"\b(ln|cp|mv|mklink|patchelf|\w*sym_?link\w*|CREATE_LINK|copy\w*|COPY\w*|rename)\b")


def links_across_versions(statement: str) -> bool:
    """Not a command that copies the files of both versions into a folder."""
    words = re.sub(r"[\"'(),]", " ", statement).split()
    is_into_folder = bool(words) and words[-1].endswith(("/", "/lib", "/lib64"))
    return bool(_VERB.search(statement) and _EIGHT.search(statement) and _NINE.search(statement)) and not is_into_folder


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    for match in (
        used_words(tree, source, _EIGHT, is_anywhere=True) if ".so.9" in source.text or "64_9" in source.text else ()
    ):
        outline = outline_of(tree, source)
        statement = outline.statement_at(match.start())
        if statement and links_across_versions(outline.code[statement.start : statement.end]):
            message = "a link or copy does not make one major version of cuDNN into another"
            instead = "run cudnn-compat install DIR, and put DIR/lib on LD_LIBRARY_PATH"
            yield Finding(source, *match.span(), match[0], message, instead, shim_cures=True)
