"""``cudnn-compat install DIR``"""

import argparse
import os
from pathlib import Path

from cudnn_compat.terminal import Exit, fail, note, printable
from cudnn_shim.build.install import install
from cudnn_shim.core import native_folder
from cudnn_shim.environment.locate import VARIABLE, Install, find_cudnn
from cudnn_shim.errors import CudnnNotFoundError, ShimError
from cudnn_shim.system import loader, names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the root to write")
    parser.add_argument("--copy-cudnn", action="store_true", help="copy cuDNN 9's libraries in too, as for an image")


def _cudnn_if_any() -> Install | None:
    try:
        return find_cudnn()
    except CudnnNotFoundError as error:
        if os.environ.get(VARIABLE):
            raise
        note(f"{error}\nInstalling all the same. Programs will need a cuDNN 9 on the loader's path.")
        note("To use the folder as a cuDNN root for builds, install again once there is a cuDNN 9.")
        return None


def run(options: argparse.Namespace) -> Exit:
    folder = options.folder.absolute()
    try:
        native_folder()  # This fails first if the shim does not run on this system.
        cudnn = find_cudnn() if options.copy_cudnn else _cudnn_if_any()
        if obstacle := install(folder, cudnn, options.copy_cudnn):
            note(f"{obstacle}\nBinaries will run. For builds, install again once that is mended.")
    except ShimError as error:
        return fail(error)
    print(printable(f"Installed the shim in {folder}" + (f", over {cudnn.library}." if cudnn else ".")))
    print(printable(f"Run programs with {folder / names.LIBRARY_FOLDER} on {loader.PATH_VARIABLE}."))
    if cudnn and not obstacle:
        print(printable(f"Build with {folder} as the cuDNN root."))
    return Exit.OK
