"""A container image or system package that has no cuDNN 9 under that name.

NVIDIA's CUDA images say `-cudnn8-` up to CUDA 12.2, `-cudnn9-` for 12.3, and plain `-cudnn-` from 12.4 on. Other
combinations do not exist, and those that say `cudnn8` or less hold the old version. The packages `libcudnn8` and
`libcudnn8-dev` became `libcudnn9-cuda-12` and `libcudnn9-dev-cuda-12`; there is no plain `libcudnn9`.

The fix of a tag that does not exist is unsafe: the image then holds cuDNN 9.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.meaning.words import used_words
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree

_VALUE = r"\$\{\w+(?::-[^}]*)?\}|\$\w+"
_IMAGE = re.compile(
    rf"(?P<image>\b[\w-]+/[\w-]+):(?P<cuda>(?:[\w.-]|{_VALUE})*?)-(?P<part>cudnn(?P<major>\d|{_VALUE})?)-"
)
_PACKAGE = re.compile(r"(?<![\w/.-])libcudnn(?:[5-8](?:-[a-z]+)?|9(?:-dev|-devel)?)(?![\w.-])")
_INSTALLS = re.compile(r"\b(apt|apt-get|aptitude|yum|dnf|microdnf|zypper)\b.*\binstall\b|\w+=")


def _expanded(code: str, text: str) -> str:
    """With each variable replaced by the value that the file gives it, or its default."""

    def value(variable: re.Match[str]) -> str:
        name, _, default = variable[0].strip("${}").partition(":-")
        given = re.search(rf"\b{name}[ \t]*[:?]?=[ \t]*[\"']?([\w.-]+)", code)
        return given[1] if given else default or "?"

    return re.sub(_VALUE, value, text)


def _image(source: Source, code: str, match: re.Match[str]) -> Finding | None:
    major, cuda = (
        _expanded(code, match["major"] or "").partition(".")[0],
        re.match(r"(\d+)\.(\d+)", _expanded(code, match["cuda"])),
    )
    release = (int(cuda[1]), int(cuda[2])) if cuda and match["image"] == "nvidia/cuda" else None
    right = "cudnn" if release and release >= (12, 4) else "cudnn9"
    if release and release >= (12, 3) and major != "?" and f"cudnn{major}" != right:
        message, fix = (
            f"there is no such image: for this CUDA the tag says -{right}-",
            Fix.unsafe(*match.span("part"), right),
        )
        return Finding(
            source, *match.span("part"), match["image"], message, f"write -{right}-, which holds cuDNN 9", fix=fix
        )
    if major.isdigit() and int(major) < 9:
        instead = "use an image with cuDNN 9, such as nvidia/cuda:12.6.3-cudnn-runtime-ubuntu24.04"
        return Finding(source, *match.span("part"), match["image"], f"this image holds cuDNN {major}", instead)
    return None


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    for match in used_words(tree, source, _IMAGE) if "-cudnn" in source.text else ():
        yield from filter(None, [_image(source, outline_of(tree, source).code, match)])
    for match in used_words(tree, source, _PACKAGE) if "libcudnn" in source.text else ():
        if _INSTALLS.search(outline_of(tree, source).text_around(match.start())) and not re.search(
            r"\b(remove|purge)\b", source.line(source.position(match.start())[0])
        ):
            suffix = re.search(r"-(dev|devel)$", match[0])
            message = "there is no such package" if "9" in match[0] else f"this package is cuDNN {match[0][8]}"
            yield Finding(
                source,
                *match.span(),
                match[0],
                message,
                f"install libcudnn9{suffix[0] if suffix else ''}-cuda-12, or the one for your CUDA",
            )
