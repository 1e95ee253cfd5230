"""Conda's environments and recipes. The lock files of pixi and conda-lock hold addresses, which are read as strings."""

import re

from cudnn_analyzer.dependencies.manifest import Manifest
from cudnn_analyzer.dependencies.pip_files import read_line
from cudnn_analyzer.dependencies.requirement import conda_specifier, from_conda, named
from cudnn_analyzer.languages.data import Node
from cudnn_analyzer.languages.data_files import DataDocument

_RECIPE_SECTIONS = ("build", "host", "run", "run_constrained", "run_constraints")
_OTHER_SELECTOR = re.compile(r"#\s*\[\s*osx\b(?!\s+or)")


def _is_conda_list(path: tuple[str, ...]) -> bool:
    keys = [key for key in path if key]
    is_recipe = keys[-2:-1] == ["requirements"] and keys[-1] in _RECIPE_SECTIONS
    return is_recipe or keys[-1:] == ["dependencies"] or keys[-2:] == ["test", "requires"]


def read_conda(manifest: Manifest, document: DataDocument, root: Node) -> None:
    source = document.source
    for path, owner in root.walk():
        items = [item.value for item in owner.children if item.key == "" and item.value]
        is_cpu_only = any(item.text.endswith("cpuonly") for item in items)
        for item in items:
            span = item.start, item.end
            if _OTHER_SELECTOR.search(source.line(source.position(item.start)[0])):
                continue
            if owner.key == "pip":
                read_line(manifest, item)
            elif _is_conda_list(path):
                for value in document.variables.expand(item.replace(r"\}\s+", "}")):
                    manifest.add(from_conda(value.text, span), is_cpu_only)
            elif path == ("cudnn",) and source.name.startswith("conda_build_config"):
                manifest.add(named("cudnn", conda_specifier(item.text), span))
