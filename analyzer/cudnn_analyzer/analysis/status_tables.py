"""Find where code numbers cuDNN's statuses itself: in constants, in an enumeration, or in the rows of a table."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.project.tree import Tree, per_tree

_SMALL = r"(?:[1-9]|1[0-4])(?![\w.])"
# This matches a name and a number side by side. A type may stand between them, as in ``NAME: u32 = 3``.
_PAIRED = re.compile(
    rf"""\b(?P<before>[A-Za-z_]\w+)["']?(?:[ \t]*:{{0,2}}[ \t]*[A-Za-z_][\w:.]*[ \t]*=)?[ \t]*(?:=>|[:=,(]|[ \t])[ \t]*
         (?:[\w.]+\()?\(?(?P<last>{_SMALL})(?=[ \t)]*(?:[,;}}\n\#]|/[/*]|$))
       | (?<![\w.])(?P<first>{_SMALL})\]?[ \t]*(?:[-=]>|[:,=])\s*(?:return[ \t]+)?
         ["':]?(?:\w+(?:::|\.))*(?P<after>[A-Za-z_]\w+)""",
    re.VERBOSE,
)
_HEADING = re.compile(r"(?im)\b(?:class|enum|cenum|object|module)\b.*|^\w.*= *[{(\[]")
_COUNTED = re.compile(
    r"(\w*(?:SUCCESS|Success))\b(?:[ \t]+\w+)?(?:\s*=\s*(?:0|iota))?[\s,;]+"
    r"(\w*(?:NOT_INITIALIZED|NotInitialized))\s*[,;\n]"
)


class Status(NamedTuple):
    name: str
    number_now: int


@per_tree
def statuses_by_old_number(tree: Tree) -> dict[int, Status]:
    old, new = (tree.catalog.enumerators("cudnnStatus_t", release) for release in (tree.catalog.latest(8), tree.target))
    return {number: Status(name, new[name]) for name, number in old.items() if number}


@per_tree
def _last_words(tree: Tree) -> re.Pattern[str]:
    words = {status.name.removesuffix("_ERROR").rpartition("_")[2] for status in statuses_by_old_number(tree).values()}
    return re.compile(rf"(?:{'|'.join(sorted({*words, *map(str.title, words)}))})(?:_ERROR|Error)?\b")


def _names_status(word: str, status: Status, context: str) -> bool:
    """Return true for ``CUDNN_STATUS_BAD_PARAM`` or ``cudnnBadParam``, and for ``BAD_PARAM`` in a block for cuDNN."""
    plain = word.replace("_", "").lower().removesuffix("error")
    ending = status.name.removeprefix("CUDNN_STATUS_").replace("_", "").lower().removesuffix("error")
    if not plain.endswith(ending):
        return False
    prefix = plain.removesuffix(ending)
    if "cudnn" in prefix:
        return True
    if prefix not in ("", "k", "status", "kstatus", "err"):
        return False
    headings = _HEADING.findall(context)
    if not headings:
        return "status" in prefix
    return bool(re.search(r"(?i)cudnn|^(class|enum)( class)? (dnn)?Status", headings[-1]))


def numbered_statuses(document: Document) -> Iterator[tuple[int, int, int]]:
    """Yield the span of each of cuDNN 8's numbers that stands beside its status's name, and the number."""
    text = document.source.text
    statuses = statuses_by_old_number(document.tree)
    # The pattern is slow on a large file, so it is tried only around the last word of a status's name.
    for hit in _last_words(document.tree).finditer(text):
        start = max(hit.start() - 200, 0)
        for pair in _PAIRED.finditer(text, start, hit.end() + 80):
            name_group, group = ("before", "last") if pair["last"] else ("after", "first")
            number = int(pair[group])
            if pair.end(name_group) != hit.end() or document.code[pair.start(group)] == " ":
                continue
            if _names_status(pair[name_group], statuses[number], text[max(pair.start() - 2000, 0) : pair.start()]):
                yield *pair.span(group), number
    # An enumeration with no numbers counts from 0, as cuDNN 8 did.
    for counted in _COUNTED.finditer(document.code) if "NOT_INITIALIZED" in text or "NotInitialized" in text else ():
        context = text[max(counted.start() - 2000, 0) : counted.start()]
        is_enumeration = "iota" in counted[0] or re.search(r"enum\b[^{};]*(\{|begin)?\s*$", context)
        if is_enumeration and _names_status(counted[2], statuses[1], context):
            yield *counted.span(2), 1
