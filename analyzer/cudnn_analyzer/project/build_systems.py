"""Tell which build systems a tree uses, and by which variable each can be given a cuDNN root."""

import os
import re
from collections import Counter

from cudnn_analyzer.project.file_kinds import Language
from cudnn_analyzer.project.tree import Tree

_MAIN_FILES = {
    "CMakeLists.txt": "CMake",
    "meson.build": "Meson",
    "Makefile": "Make",
    "makefile": "Make",
    "GNUmakefile": "Make",
}
_LANGUAGES = {"CMake": Language.CMAKE, "Make": Language.MAKE}
_ROOT_VARIABLE = re.compile(r"\$(?:ENV)?[{(](CUDNN_(?:ROOT|ROOT_DIR|PATH|HOME|DIR|INSTALL_PATH))[})]")


def _root_variable(tree: Tree, system: str) -> str:
    sources = tree.candidates_in(_LANGUAGES[system]) if system in _LANGUAGES else ()
    uses = Counter(name for source in sources for name in _ROOT_VARIABLE.findall(source.text))
    return max(sorted(uses), key=uses.__getitem__, default="")


def build_systems(tree: Tree) -> dict[str, str]:
    """Return each system whose main file is nearest to the top of the tree, with its variable or an empty string."""
    systems_by_depth: dict[int, set[str]] = {}
    for path in tree.files:
        if system := _MAIN_FILES.get(path.rpartition(os.sep)[2]):
            systems_by_depth.setdefault(path.count(os.sep), set()).add(system)
    nearest = systems_by_depth[min(systems_by_depth)] if systems_by_depth else set()
    return {system: _root_variable(tree, system) for system in sorted(nearest)}
