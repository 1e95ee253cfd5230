"""Read the requirements of a file, and judge them with ``packaging``."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from cudnn_analyzer.languages import PYTHONS, Language
from cudnn_analyzer.source import Source
from cudnn_analyzer.syntax.front_ends import outline_of
from cudnn_analyzer.tree import Tree
from cudnn_catalog import Package

Written = tuple[int, int, str]
"""A span of the file, and the requirement there in pip's spelling."""

_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'""")
_PLATFORMS = (
    {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "platform_machine": "x86_64"},
    {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"},
)
_CPU_INDEX = re.compile(r"/whl/(cpu|rocm)|\bcpuonly\b")


class Pin(NamedTuple):
    start: int
    end: int
    name: str
    text: str
    package: Package
    allows_only_old: bool
    allows_only_new: bool


def _from_conda(spec: str) -> str:
    """``name=1.2=build``, ``name 1.2.*`` or ``channel::name>=1,<2``."""
    match = re.fullmatch(r"(?:[\w-]+::)?([\w.-]+)(?:\s*=\s*|\s+)(\d[\w.]*?)\.?\*?(?:[= ](\S+))?", spec)
    if not match:
        return re.sub(r"^[\w-]+::|(?<=\d)=\w.*", "", spec)
    return "" if "cpu" in (match[3] or "") else f"{match[1]}=={match[2]}.*"


def _from_poetry(name: str, constraint: str) -> str:
    if not (match := re.fullmatch(r"([~^]?)\s*(\d[\d.]*)(\+\w+|\*)?", constraint)):
        return name + constraint.replace("*", "", constraint == "*")
    parts = match[2].rstrip(".").split(".")
    fixed = {"": None, "~": 2, "^": next((i + 1 for i, part in enumerate(parts) if int(part)), 1)}[match[1]]
    return f"{name}=={constraint}" if fixed is None else f"{name}>={match[2]},=={'.'.join(parts[:fixed])}.*"


def _in_lines(text: str) -> Iterator[Written]:
    pattern = r"^[ \t]*(?:\w+[ \t]*=[ \t]*(?=[A-Za-z]))?([A-Za-z][^#\\\n]*?)(?:[ \t]+--.*|[ \t]*[#\\].*)?$"
    return ((*match.span(1), match[1]) for match in re.finditer(pattern, text, re.MULTILINE))


def _in_conda(text: str) -> Iterator[Written]:
    for block in re.finditer(r"^(?:dependencies|requirements):.*\n(?:[ \t#-].*\n?|\n)*", text, re.MULTILINE):
        for item in re.compile(
            r"^[ \t]*-[ \t]+[\"']?([A-Za-z][^#\"'\n]*?)[\"']?[ \t]*(?:#.*)?$", re.MULTILINE
        ).finditer(text, *block.span()):
            yield *item.span(1), _from_conda(item[1])


def _in_toml(code: str) -> Iterator[Written]:
    table, key, position = "", "", 0
    for line in code.split("\n"):
        if heading := re.fullmatch(r"\s*\[+([^\]]*)\]+\s*", line):
            table, key = heading[1], ""
        elif entry := re.match(
            r"""\s*["']?([\w.-]+)["']?\s*=(?!=)\s*(?:\{.*?version\s*=\s*)?(?:["']([^"']*))?""", line
        ):
            key = entry[1]
            if entry[2] is not None and re.search("dependencies|packages", table) and not re.search("darwin|cpu", line):
                yield position + entry.start(1), position + entry.end(2) + 1, _from_poetry(key, entry[2])
        if re.search("depend|requires", f"{table} {key}"):
            yield from _in_strings(code, position, position + len(line))
        position += len(line) + 1


def _in_strings(code: str, start: int, end: int) -> Iterator[Written]:
    for match in _QUOTED.finditer(code, start, end):
        yield *match.span(match.lastindex or 1), (match[1] or match[2] or "").replace('\\"', '"')


def _in_commands(code: str) -> Iterator[Written]:
    for command in re.finditer(
        r"\b(?:(pip3?)|conda|mamba|micromamba)\b[^\n;&|]*?\b(?:install|create)\b((?:\"[^\"\n]*\"|[^\n;&|])*)", code
    ):
        for word in re.compile(r"""(?<!\S)(?:"([^"]+)"|'([^']+)'|([A-Za-z]\S*))""").finditer(code, *command.span(2)):
            group = word.lastindex or 1
            if not (_CPU_INDEX.search(command[0]) and "torch" in word[0]):
                yield *word.span(group), word[group] if command[1] else _from_conda(word[group])


def _written(tree: Tree, source: Source) -> Iterator[Written]:
    if source.language is Language.REQUIREMENTS:
        return _in_lines(source.text)
    if source.language is Language.YAML:
        return _in_conda(source.text)
    if source.language is Language.TOML:
        return _in_toml(re.sub(rf"{_QUOTED.pattern}|(#.*)", lambda m: " " * len(m[0]) if m[3] else m[0], source.text))
    code = outline_of(tree, source).code
    return _in_strings(code, 0, len(code)) if source.language in PYTHONS else _in_commands(code)


def _can_apply(requirement: Requirement) -> bool:
    """On a system with CUDA, for some Python."""
    pythons = [{"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"} for minor in range(6, 20)]
    try:
        return not requirement.marker or any(requirement.marker.evaluate(a | b) for a in _PLATFORMS for b in pythons)
    except (UndefinedComparison, UndefinedEnvironmentName):
        return True


def _allowed(specifier: SpecifierSet, boundary: str) -> list[Version]:
    """A sample of what a specifier allows. Its range can only begin or end at a version that it names."""
    named = [boundary or "0", "0", "9999", *(part.version.removesuffix(".*") for part in specifier)]
    try:
        samples = [
            Version(text + more)
            for text in named
            for more in ("", ".0.0.1")
            if not more or text.replace(".", "").isdigit()
        ]
    except InvalidVersion:
        return []
    return [version for version in samples if specifier.contains(version, prereleases=True)]


def pins_in(tree: Tree, source: Source) -> Iterator[Pin]:
    is_cpu_index = source.language in (Language.REQUIREMENTS, Language.YAML) and _CPU_INDEX.search(source.text)
    for start, end, text in _written(tree, source):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            continue
        name, spelt = canonicalize_name(requirement.name), text.partition(";")[0]
        package = next((p for p in tree.catalog.packages if any(fnmatchcase(name, n) for n in p.names)), None)
        is_cpu = re.search(r"\+(cpu|rocm)", spelt) or (is_cpu_index and "torch" in name)
        if not package or is_cpu or (package.only_with not in spelt) or not _can_apply(requirement):
            continue
        if name == "cudnn" and source.language not in (Language.YAML, Language.DOCKER, Language.SHELL):
            continue  # on PyPI that name is not cuDNN
        allowed = _allowed(requirement.specifier, package.first_on_9)
        are_new = {bool(package.first_on_9) and Version(v.base_version) >= Version(package.first_on_9) for v in allowed}
        yield Pin(
            start,
            end,
            name,
            source.text[start:end].partition(";")[0].strip(),
            package,
            are_new == {False},
            are_new == {True},
        )
