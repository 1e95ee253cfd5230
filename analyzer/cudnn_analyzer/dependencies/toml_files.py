"""``pyproject.toml``, ``Pipfile``, ``pixi.toml``, Julia's ``Project.toml``, and the lock files in TOML."""

import re

from cudnn_analyzer.dependencies.manifest import Manifest, Reference
from cudnn_analyzer.dependencies.requirement import (
    OTHER_BUILD,
    Requirement,
    conda_specifier,
    from_file_name,
    from_pip,
    from_poetry,
    named,
)
from cudnn_analyzer.languages.data import Node

_TABLE_OF_PACKAGES = re.compile(r"([\w-]+-)?(dependencies|packages)")
_NOT_LINUX_OR_WINDOWS = re.compile(r"^(osx|darwin)|(?<!!)==\s*['\"][Dd]arwin")


def _texts(node: Node) -> str:
    return " ".join(inner.text for _, inner in node.walk())


def _span(node: Node) -> tuple[int, int]:
    return node.start, node.value.end + 1 if node.value else node.start + len(node.key)


def _entry(name: str, span: tuple[int, int], node: Node, is_conda: bool) -> Requirement | None:
    """Read ``name = "1.2"``, or a table with a version or a file."""
    if any(_NOT_LINUX_OR_WINDOWS.search(inner.text) for _, inner in node.walk()):
        return None
    if file := node["url"].text or node["path"].text or node["file"].text:
        return from_file_name(file, span)
    constraint = node.text or node["version"].text
    if not constraint:
        return None
    if is_conda:
        return named(name, conda_specifier(constraint), span, _texts(node))
    return from_poetry(name, constraint, span, _texts(node))


def _uses_other_index(root: Node, name: str) -> bool:
    """Return whether every source that uv has for a package is an index with no CUDA builds."""
    uv = root["tool"]["uv"]
    urls = {index["name"].text: index["url"].text for index in uv.children if index.key == "index"}
    indexes = [node.text for _, node in uv["sources"][name].walk() if node.key == "index"]
    return bool(indexes) and all(OTHER_BUILD.search(urls.get(index) or index) for index in indexes)


def _group(path: tuple[str, ...]) -> str:
    optional = ("optional-dependencies", "dependency-groups", "group", "feature", "envs")
    return next((path[index + 1] for index, key in enumerate(path[:-1]) if key in optional), "")


def read_manifest(manifest: Manifest, root: Node, file_name: str) -> None:
    for path, node in root.walk():
        if path[-1:] == ("",) and node.value and re.search("depend|requires", " ".join(path)):
            if "file" in path:
                manifest.references.append(Reference(node.text))
            elif found := from_pip(node.text, (node.value.start, node.value.end)):
                manifest.add(found, _uses_other_index(root, found.name), _group(path))
        elif len(path) > 1 and node.key and _TABLE_OF_PACKAGES.fullmatch(path[-2]):
            if any(_NOT_LINUX_OR_WINDOWS.search(key) for key in path):
                continue
            is_conda = ("pixi" in path or file_name == "pixi.toml") and "pypi" not in path[-2]
            alternatives = [child for child in node.children if child.key == "" and child.children]
            for entry in alternatives or [node]:
                span = _span(entry) if entry is node else _span(entry["version"])
                manifest.add(_entry(node.key, span, entry, is_conda), group=_group(path))


def read_julia_project(manifest: Manifest, root: Node) -> None:
    if (entry := root["compat"]["CUDNN_jll"]).value:
        newest = entry.text.rpartition(",")[2].strip()
        manifest.add(
            from_poetry("cudnn", f"^{newest}" if newest[:1].isdigit() else newest, _span(entry), is_pypi=False)
        )


def read_julia_manifest(manifest: Manifest, root: Node) -> None:
    for package in (root["CUDNN_jll"], root["deps"]["CUDNN_jll"]):
        if (version := package["version"]).value:
            manifest.add(named("cudnn", f"=={version.text}", _span(version)))


def read_lock(manifest: Manifest, root: Node) -> None:
    """Read the lock file of uv, Poetry or PDM, or a ``pylock.toml``."""
    for package in (child for child in root.children if child.key in ("package", "packages")):
        if package["source"]["editable"].value or package["source"]["virtual"].value:
            continue  # It is the project itself, and not a release of it.
        name = package["name"]
        version = package["version"].text
        # Only with its plug-in is JAX a CUDA build, and the plug-in is locked too.
        spelt = f"{version} {_texts(package['source'])} {package['index'].text}"
        manifest.add(named(name.text, f"=={version}", _span(name), spelt, is_pypi=True))


def read_pipfile_lock(manifest: Manifest, root: Node) -> None:
    for section in (child for child in root.children if child.key != "_meta"):
        for package in section.children:
            span = package.start + 1, package.start + 1 + len(package.key)
            spelt = f"{package['version'].text} {package['index'].text}"
            if package["version"].text:
                manifest.add(named(package.key, package["version"].text, span, spelt, is_pypi=True))
