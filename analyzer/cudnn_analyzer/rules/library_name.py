"""The file name of a library that cuDNN 9 does not ship.

The number changed (`libcudnn.so.9`, `cudnn64_9.dll`), each `*_infer` and `*_train` pair became one library
(`cudnn_ops`, `cudnn_cnn`, `cudnn_adv`), and there is no single static library.

Before:

```python
import ctypes
cudnn = ctypes.CDLL("libcudnn.so.8")
```

After:

```python
import ctypes
cudnn = ctypes.CDLL("libcudnn.so.9")
```

A name is not reported where one that cuDNN 9 has is tried too. The shim cures the `.so.8` names where a program opens
them: start it with `cudnn-compat run`. The fix is unsafe: it drops cuDNN 8, and the code may count on its behaviour.
There is none for a file that copies the libraries or names both halves of a pair, since cuDNN 9 needs another list.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.libraries import name_on_9
from cudnn_analyzer.analysis.mentions import Mention, mentions, words_beside, words_between
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.fixes.safety import whole_or_absent
from cudnn_analyzer.languages.document import Document, Purpose
from cudnn_analyzer.rules.version_symlink import links_across_versions

_PART = r"(?:ops|cnn|adv)_(?:infer|train)"
_NUMBER = r"(?:\.so\.[5-8](?:\.\d+)*(?!\d)|64_[5-8](?!\d))"
_LIBRARY = re.compile(
    rf"""(?:(?<![\w-])|(?<=-l))
         (?: (?:lib)?cudnn (?: (?:_{_PART}|_?\*)?{_NUMBER} | _{_PART}(?:_static|64_?)?(?!\w|\.h|\*\.h) | _static(?!\w) )
           | _?{_PART}(?:64_?)?(?![\w.]) )""",
    re.VERBOSE,
)
# This is a name that the code puts together from values that the scan does not know, such as cudnn_${part}_${use}.
_COMPOSED = re.compile(r"cudnn_(?:(?:ops|cnn|adv|\$?[{(]\w*[})])_(?:\$?[{(]\w*[})])|\$?[{(]\w*[})]_(?:infer|train))")
_NEARBY = 400  # A program's fallback is often in the next statement, within this many characters.


def _has_alternative(document: Document, mention: Mention) -> bool:
    word = mention.word
    beside = words_beside(document, word)
    looks_around = document.is_program or word.purpose is Purpose.SEARCH
    nearby = [*beside, *words_between(document, word.start - _NEARBY, word.end + _NEARBY)] if looks_around else beside
    new = name_on_9(mention.text).removeprefix("lib")
    is_renamed = re.compile(rf"(?<![a-z_])(lib)?{re.escape(new)}(?!\w)")
    if "lib" + new != mention.text != new and any(is_renamed.search(other.value.text) for other in nearby):
        return True
    # A name with no number, of the same platform, finds whichever version is installed.
    suffixes = r"\.so" if ".so" in mention.text else r"\.lib|\.dll"
    earlier = [other.value.text for other in beside if other.start < word.start or word.purpose is Purpose.SEARCH]
    is_main_alone = not any(re.search(_PART, other.value.text) for other in beside) and "static" not in mention.text
    is_unnumbered = re.compile(rf"(?:.*[/\\])?(?:lib)?cudnn(?:{suffixes})?")
    return word.purpose is not Purpose.COPY and is_main_alone and any(map(is_unnumbered.fullmatch, earlier))


def _old_names(document: Document) -> list[Mention]:
    """Return each old name once, where it is written."""
    found = list(mentions(document, _LIBRARY))
    written = {
        mention.start: mention for mention in reversed(found) if mention.is_literal and not mention.is_from_variable
    }
    covered = {offset for mention in written.values() for offset in range(mention.start, mention.end)}
    for mention in found:
        origins = mention.word.value.offsets[mention.match.start() : mention.match.end()]
        if covered.isdisjoint(origins):
            written.setdefault(mention.start, mention)
    return [
        m for m in written.values() if not _has_alternative(document, m) and not links_across_versions(document, m.word)
    ]


def _composed(document: Document) -> Iterator[Finding]:
    for mention in mentions(document, _COMPOSED):
        if re.search(r"(?<![a-z])(infer|train)(?![a-z])", document.code[max(mention.start - _NEARBY, 0) : mention.end]):
            message = "cuDNN 9 has no separate libraries for inference and training"
            instead = "use cudnn_ops, cudnn_cnn and cudnn_adv"
            yield Finding(
                document.source, mention.start, mention.end, mention.text, message, instead, Consequence.BUILD
            )


def _finding(document: Document, mention: Mention, can_be_renamed: bool) -> Finding:
    name = mention.text
    new = name_on_9(name)
    instead = f"use {new}" if new != name else "link cuDNN 9's parts, such as cudnn_graph_static and cudnn_ops_static"
    is_opened = document.is_program and mention.word.purpose is Purpose.USE
    is_cured = is_opened and name.endswith(".so.8") and mention.word.value.text == name
    is_whole_name = mention.is_literal and "cudnn" in name and new != name and not re.search(r"\.so\.\d\.|\*", name)
    return Finding(
        document.source,
        mention.start,
        mention.end,
        name,
        f"cuDNN 9 has no library named {name}",
        instead,
        Consequence.HOLDS if is_opened else Consequence.BUILD,
        is_cured,
        Fix(mention.start, mention.end, new) if can_be_renamed and is_whole_name else None,
    )


def check(document: Document) -> Iterator[Finding]:
    old = _old_names(document)
    names = {mention.text for mention in old}
    would_repeat = len({name_on_9(name) for name in names}) < len(names)
    # A list of several of cuDNN 8's numbered files is a list to ship, and cuDNN 9's is longer.
    is_bundle = sum(bool(re.search(_NUMBER, name)) and "cudnn_" in name for name in names) > 1
    is_copied = any(mention.word.purpose is Purpose.COPY for mention in mentions(document, _LIBRARY)) if old else False
    findings = [_finding(document, mention, not (would_repeat or is_bundle or is_copied)) for mention in old]
    yield from whole_or_absent([*findings, *_composed(document)], group=lambda _: None)
