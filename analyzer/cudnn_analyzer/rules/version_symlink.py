"""cuDNN 9 is linked or copied under cuDNN 8's name, or the reverse.

The name is all that it gains. cuDNN 9 lacks the symbol versions and the 55 functions that a cuDNN 8 program asks for,
and numbers its statuses otherwise. The program fails to load, or runs and misreads its errors.

Before:

```sh
ln -s /usr/lib/libcudnn.so.9 /usr/lib/libcudnn.so.8
```

After:

```sh
cudnn-compat install /opt/cudnn8
export LD_LIBRARY_PATH=/opt/cudnn8/lib
```

The shim replaces the link: `cudnn-compat install DIR` writes real `.so.8` libraries that run on cuDNN 9.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.mentions import mentions, words_beside
from cudnn_analyzer.finding import Consequence, Finding
from cudnn_analyzer.languages.document import Document, Purpose, Word

_EIGHT = re.compile(
    r"libcudnn[\w${}]*\.so\.8(?!\d)|cudnn\w*64_8(?!\d)|\$\{\w+%[^}]*9\}\.?(?:so\.)?8|\$\{\w+/[^/}]*9/[^}]*8\}"
)
_NINE = re.compile(r"\.so\.9|64_9|\$\{\w+[%/][^}]*9")
_VERB = re.compile(r"(?i)\b(patchelf|CREATE_LINK|\w*sym_?link\w*|rename|SymbolicLink)\b")


def links_across_versions(document: Document, word: Word) -> bool:
    """Return false for a command that only copies the files of both versions into a folder."""
    beside = words_beside(document, word)
    texts = [other.value.text for other in beside]
    links = word.purpose is Purpose.COPY or _VERB.search(document.code, *word.statement)
    is_into_folder = bool(texts) and texts[-1].endswith(("/", "/lib", "/lib64"))
    has_both = any(map(_EIGHT.search, texts)) and any(map(_NINE.search, texts))
    # A list of files to ship may hold both versions. A link or a copy has two ends.
    files = {other.start for other in beside if re.search(r"cudnn|\$", other.value.text)}
    return bool(links and has_both) and not is_into_folder and len(files) <= 3


def check(document: Document) -> Iterator[Finding]:
    for mention in mentions(document, _EIGHT):
        if links_across_versions(document, mention.word):
            message = "a link or copy does not make one major version of cuDNN into another"
            instead = "run cudnn-compat install DIR, and put DIR/lib on LD_LIBRARY_PATH"
            span = (mention.word.start, mention.word.end) if mention.is_from_variable else (mention.start, mention.end)
            yield Finding(document.source, *span, mention.text, message, instead, Consequence.SILENT, shim_cures=True)
