"""``cudnn-compat install DIR``"""

import argparse
import os
import shlex
from pathlib import Path

from cudnn_compat.terminal import Exit, fail, note, printable
from cudnn_shim.build.install import install
from cudnn_shim.core import native_folder
from cudnn_shim.environment.locate import VARIABLE, Install, find_cudnn
from cudnn_shim.errors import CudnnNotFoundError, ShimError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="gets DIR/lib and DIR/include")


def _cudnn_if_any() -> Install | None:
    try:
        return find_cudnn()
    except CudnnNotFoundError as error:
        if os.environ.get(VARIABLE):
            raise
        note(f"{error}\nInstalling all the same. Programs will need a cuDNN 9 on the loader's path.")
        return None


def run(options: argparse.Namespace) -> Exit:
    folder = options.folder.absolute()
    try:
        native_folder()  # This fails first if the shim does not run on this system.
        cudnn = _cudnn_if_any()
        if obstacle := install(folder, cudnn):
            note(f"{obstacle}\nBinaries will run. For CMake and pkg-config, install again once that is mended.")
    except ShimError as error:
        return fail(error)
    print(printable(f"Installed the shim in {folder}" + (f", over {cudnn.library}." if cudnn else ".")))
    print(printable(f"Run cuDNN 8 programs with LD_LIBRARY_PATH={shlex.quote(str(folder / 'lib'))}"))
    return Exit.OK
