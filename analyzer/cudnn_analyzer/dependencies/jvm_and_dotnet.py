"""The manifests of Maven, Gradle, sbt and NuGet."""

import re

from cudnn_analyzer.dependencies.manifest import Manifest
from cudnn_analyzer.dependencies.requirement import Requirement, named
from cudnn_analyzer.languages.data import Node
from cudnn_analyzer.languages.document import Document, Purpose
from cudnn_analyzer.languages.excerpt import Excerpt
from cudnn_analyzer.languages.script_variables import ScriptVariables

_NUGET_ELEMENTS = ("PackageReference", "PackageVersion", "package", "dependency")


def _specifier(version: str) -> str:
    """Restate a version or a range such as ``[1.16,1.18)`` for pip."""
    if bounds := re.fullmatch(r"([\[(])\s*([\d.]*)\s*,\s*([\d.]*)\s*([\])])", version):
        low = f"{'>=' if bounds[1] == '[' else '>'}{bounds[2]}" if bounds[2] else ""
        high = f"{'<=' if bounds[4] == ']' else '<'}{bounds[3]}" if bounds[3] else ""
        return ",".join(filter(None, (low, high)))
    number = re.match(r"\[?(\d+(?:\.\d+)*)(\.[+*])?", version)
    return f"=={number[1]}{'.*' if number[2] else ''}" if number else "unknown"


def _artifact(name: str, version: str, span: tuple[int, int]) -> Requirement | None:
    # The version of JavaCPP's CUDA is CUDA's, cuDNN's and its own, as in 12.3-8.9-1.5.10.
    if name.startswith("org.bytedeco:cuda") and (cudnn := re.fullmatch(r"[\d.]+-([\d.]+)-.*", version)):
        return named("cudnn", f"=={cudnn[1]}.*", span)
    return named(name, _specifier(version), span) if "." in name or "libtorch" in name else None


def read_xml(manifest: Manifest, root: Node) -> None:
    properties = ScriptVariables()
    for path, node in root.walk():
        if node.value and path[-2:-1] in (("properties",), ("PropertyGroup",)):
            properties.assign(node.key, [node.value])

    def version_in(node: Node) -> str:
        written = node["version"].value or node["Version"].value or node["VersionOverride"].value or Excerpt("", [])
        return properties.expand(written.replace(r"\$\(([\w.]+)\)", r"${\1}"))[0].text

    for _, node in root.walk():
        if node.key == "dependency" and (artifact := node["artifactId"].value):
            name = f"{node['groupId'].text}:{artifact.text}"
            manifest.add(_artifact(name, version_in(node), (artifact.start, artifact.end)))
        elif node.key in _NUGET_ELEMENTS and (
            package := node["Include"].value or node["Update"].value or node["id"].value
        ):
            manifest.add(_artifact(package.text, version_in(node), (package.start, package.end)))


def read_build_script(manifest: Manifest, document: Document) -> None:
    """Read ``"group:name:version"``, or the three as strings in a row, as Gradle's maps and sbt have them."""
    words = [word for word in document.words if word.purpose is not Purpose.MESSAGE]
    for index, word in enumerate(words):
        parts = ":".join(following.value.text for following in words[index : index + 3]).split(":")
        if len(parts) > 2 and "." in parts[0]:
            manifest.add(_artifact(f"{parts[0]}:{parts[1]}", parts[2], (word.start, word.end)))


def read_version_catalog(manifest: Manifest, root: Node) -> None:
    """Read Gradle's ``libs.versions.toml``."""
    for library in root["libraries"].children:
        group, _, rest = (library.text or library["module"].text).partition(":")
        artifact, _, version = rest.partition(":")
        name = f"{group or library['group'].text}:{artifact or library['name'].text}"
        version = version or library["version"].text or root["versions"][library["version"]["ref"].text].text
        manifest.add(_artifact(name, version, (library.start, library.start + len(library.key))))
