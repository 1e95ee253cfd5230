"""The macros that a CUDA build against the target cuDNN starts with."""

import re

from cudnn_analyzer.tree import Tree, per_tree

_VERBS = "USE|USES|USING|HAVE|HAS|WITH|ENABLE|BUILD"
_NEGATIONS = "NO|NOT|DISABLE|WITHOUT"
_STATE = "(_(ENABLED|AVAILABLE|FOUND|SUPPORT|SUPPORTED))?"
_OFF = re.compile(
    rf"(\w*_)?({_NEGATIONS})_(({_VERBS})_)?(CUDA|CUDNN|GPU)|(\w*_)?(CUDA|CUDNN|GPU)_DISABLED|(\w*_)?CPU_ONLY"
    rf"|(\w*_)?(HIP|HIPCC|ROCM|MIOPEN){_STATE}|HIP_PLATFORM_(AMD|HCC)"
)
# With no verb, a name such as LEGACY_CUDNN may stand for a version and not for cuDNN itself.
_ON = re.compile(rf"((\w*_)?({_VERBS})_)?(CUDA|CUDNN|GPU){_STATE}|\w*_(CUDA|CUDNN)_(ENABLED|AVAILABLE|FOUND)")
_TOOLKIT = {"CUDA_VERSION": 12080, "CUDART_VERSION": 12080, "__CUDACC_VER_MAJOR__": 12, "__CUDACC_VER_MINOR__": 8}


@per_tree
def fixed_macros(tree: Tree, name: str) -> dict[str, str] | None:
    """``{name: value}`` if the build defines a macro, ``{}`` if it never does, and None if that is up to the tree."""
    if symbol := tree.catalog.symbols.get(name):
        if not symbol.exists_in(tree.target):
            return None
        return {name: str(symbol.value_in(tree.target)) if symbol.values else ""} if symbol.kind == "macro" else {}
    if name in _TOOLKIT or name == "CUDNN_H_":
        return {name: str(_TOOLKIT.get(name, ""))}
    plain = name.strip("_")
    if _OFF.fullmatch(plain):
        return {}
    return {name: "1"} if _ON.fullmatch(plain) else None
