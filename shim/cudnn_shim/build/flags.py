"""The compiler and linker flags that build a legacy source against cuDNN 9, spelt for nvcc, gcc and clang alike.

``shim`` is a folder with the shim's ``lib`` and ``include``.
"""

from pathlib import Path

from cudnn_shim.environment.locate import LIBRARY, Install, find_cuda_includes

# Naming this one would move it ahead of the C++ library's own headers, which breaks them.
_BUILT_IN = Path("/usr/include")


def compile_flags(shim: Path, cudnn: Install) -> list[str]:
    flags = [f"-I{folder}" for folder in (shim / "include", cudnn.include()) if folder != _BUILT_IN]
    # As system folders these rank below nvcc's own headers, which must win there.
    for folder in find_cuda_includes():
        flags += ["-isystem", str(folder)] if folder != _BUILT_IN else []
    return flags


def link_flags(shim: Path, cudnn: Install) -> list[str]:
    folders = shim / "lib", cudnn.library.parent
    flags = [f"-L{folder}" for folder in (shim / "lib" / "link", *folders)] + ["-lcudnn_compat"]
    # The core uses the cuDNN 9 that the program links, so that link is kept even where nothing else needs it.
    flags += ["-Xlinker", "--no-as-needed", f"-l:{LIBRARY}"]
    for folder in folders:
        flags += ["-Xlinker", f"-rpath={folder}"]
    return flags
