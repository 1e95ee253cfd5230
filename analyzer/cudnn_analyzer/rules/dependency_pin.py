"""A requirement that allows only releases which need cuDNN 8 or older.

Alone, it holds the environment at the old cuDNN. Beside a package that needs cuDNN 9, the environment installs cleanly
and fails at its first use of the GPU.

Requirements files, `pyproject.toml`, `Pipfile`, `setup.py`, `setup.cfg`, conda environments and recipes are read, and
`pip install` and `conda install` commands. CPU builds, and requirements whose marker rules out Linux and Windows, are
not reported. docs/removed.md lists the packages.

The shim cures a package that loads whichever cuDNN 8 it finds: start the program with `cudnn-compat run`.
"""

from collections.abc import Iterator

from cudnn_analyzer.finding import Finding
from cudnn_analyzer.meaning.flow import is_live
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree, names_package


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    if not names_package(source):
        return
    from cudnn_analyzer.meaning.requirements import pins_in  # packaging takes a while to import

    pins = [pin for pin in pins_in(tree, source) if is_live(tree, source, pin.start)]
    needs_9 = next((pin for pin in pins if pin.allows_only_new), None)
    for pin in (pin for pin in pins if pin.allows_only_old):
        package, is_cudnn = pin.package, "cudnn" in pin.name
        message = f"{pin.text} {'holds cuDNN below 9' if is_cudnn else 'needs cuDNN 8 or older'}"
        if needs_9 and needs_9.name != pin.name:
            message += f", but {needs_9.text} needs cuDNN 9"
        instead = (
            f"allow {pin.name} {package.first_on_9} or later" if package.first_on_9 else "no release of it uses cuDNN 9"
        )
        yield Finding(source, pin.start, pin.end, pin.name, message, instead, package.shim_cures)
