"""Find the names of files and packages where code uses them, and not where it only talks about them."""

import re
from collections.abc import Iterator

from cudnn_analyzer.languages import PROGRAMS, Language
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.syntax.outline import Outline
from cudnn_analyzer.tree import Tree

_SCRIPT_MESSAGE = re.compile(
    r"(?i)\s*(RUN\s+|then\s+|else\s+)?@?(echo\b(?!.*(>|\||\$\())|printf\b(?!.*>)|message\s*\(|\$\((error|warning|info)|LABEL\b|rm\s)"
)
_PROGRAM_MESSAGE = re.compile(
    r"(?i)\b(\w*print\w*|f?puts|log\w*|warn\w*|\w*error|\w*exception|info|debug|cerr|cout|raise)\b\s*[(<]"
)
_COMMAND_LINE = re.compile(r"\b(ln|cp|mv|pip3?|apt|apt-get|yum|dnf|conda|grep|cat|patchelf|docker)\s|(^|\s)-[lL]\S")


def _is_used_in_program(outline: Outline, offset: int) -> bool:
    statement = outline.statement_at(offset)
    strings = (t for t in statement.tokens if t.kind == "string" and t.start <= offset < t.end) if statement else ()
    if not statement or not (string := next(iter(strings), None)):
        return False
    is_sentence = re.search(r"[a-z]{2} [a-z]{2}", string.contents) and not re.search(
        r"[/\\].* .*[/\\]", string.contents
    )
    if is_sentence and not _COMMAND_LINE.search(string.contents):
        return False
    return not _PROGRAM_MESSAGE.search(outline.code, statement.start, string.start) or bool(
        re.search(r"(dlopen|LoadLibrary\w*|CDLL)\s*\(\s*\w?$", outline.code[statement.start : string.start])
    )


def used_words(
    tree: Tree, source: Source, pattern: re.Pattern[str], is_anywhere: bool = False
) -> Iterator[re.Match[str]]:
    """The matches in code that runs on the target: in a program's strings, or anywhere in a script but its messages."""
    if source.language in (Language.REQUIREMENTS, Language.TOML) or not pattern.search(
        source.text if is_anywhere else source.cudnn_lines
    ):
        return
    outline = outline_of(tree, source)
    for match in pattern.finditer(outline.code):
        statement = outline.statement_at(match.start())
        if source.language in PROGRAMS:
            is_used = _is_used_in_program(outline, match.start())
        else:
            is_used = not (statement and _SCRIPT_MESSAGE.match(outline.code, statement.start, statement.end))
        if is_used and is_live(tree, source, match.start()):
            yield match


def is_probe(outline: Outline, offset: int) -> bool:
    """Whether a name is only asked about, as in ``[ -f name ]``. What follows from the answer is judged by itself."""
    before = outline.code[max(offset - 200, 0) : offset]
    return bool(
        re.search(r"(\s-[efrsL]|\bEXISTS)\s+\S*$|(exists|is_?file|__has_include)\s*\([^\n]*$", before)
    ) and not re.search(r"\b(ln|cp|rm|mv)\s[^\n;&]*$", before)
