"""The macros that a CUDA build against the target cuDNN starts with."""

import re

from cudnn_analyzer.project.tree import Tree, per_tree

_VERBS = "USE|USES|USING|HAVE|HAS|WITH|ENABLE|BUILD"
_NEGATIONS = "NO|NOT|DISABLE|WITHOUT"
_STATE = "(_(ENABLED|AVAILABLE|FOUND|SUPPORT|SUPPORTED))?"
_OFF = re.compile(
    rf"(\w*_)?({_NEGATIONS})_(({_VERBS})_)?(CUDA|CUDNN|GPU)|(\w*_)?(CUDA|CUDNN|GPU)_DISABLED|(\w*_)?CPU_ONLY"
    rf"|(\w*_)?(HIP|HIPCC|ROCM|MIOPEN){_STATE}|HIP_PLATFORM_(AMD|HCC)"
)
# With no verb, a name such as LEGACY_CUDNN may stand for a version and not for cuDNN itself.
_ON = re.compile(rf"((\w*_)?({_VERBS})_)?(CUDA|CUDNN|GPU){_STATE}|\w*_(CUDA|CUDNN)_(ENABLED|AVAILABLE|FOUND)")
TOOLKIT = {"CUDA_VERSION": 12080, "CUDART_VERSION": 12080, "__CUDACC_VER_MAJOR__": 12, "__CUDACC_VER_MINOR__": 8}
"""CUDA's version is a switch that is always defined. These values are tried first."""
OLDEST_TOOLKIT = {"CUDA_VERSION": 11000, "CUDART_VERSION": 11000, "__CUDACC_VER_MAJOR__": 11, "__CUDACC_VER_MINOR__": 0}
"""cuDNN 9 runs on no CUDA before this one."""
VERSION_MACROS = ("CUDNN_VERSION", "CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL")


@per_tree
def fixed_macros(tree: Tree, name: str) -> dict[str, str] | None:
    """Return ``{name: value}`` if the build defines a macro, ``{}`` if it never does, and None if the tree decides.

    ``-D`` and ``-U`` overrule this. A compilation database does not, since it may come from a build without CUDA.
    """
    if name in tree.build.given.macros:
        return None
    if name in VERSION_MACROS:
        return {name: str((tree.version.number, *tree.version)[VERSION_MACROS.index(name)])}
    if symbol := tree.catalog.symbols.get(name):
        if not symbol.exists_in(tree.target):
            return None
        return {name: str(symbol.value_in(tree.target)) if symbol.values else ""} if symbol.kind == "macro" else {}
    if name == "CUDNN_H_":
        return {name: ""}
    plain = name.strip("_")
    if _OFF.fullmatch(plain):
        return {}
    return {name: "1"} if _ON.fullmatch(plain) else None


def build_macros(tree: Tree, path: str) -> dict[str, str | None]:
    """Return what a file's compiler command says. The tree's own directives come after it."""
    return tree.build.compiled_with(path).macros | tree.build.given.macros
