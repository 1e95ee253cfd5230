"""Check that a package which compiles its own kernels can find CUDA's assembler, ptxas."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from cudnn_shim.environment.doctor.installer import Installer
from cudnn_shim.environment.doctor.model import Problem
from cudnn_shim.environment.packages import InstalledPackage
from cudnn_shim.environment.python_environment import Environment

TOOLKIT = Path("/usr/local/cuda")


def _is_findable(environment: Environment) -> bool:
    """Look where XLA looks: in NVIDIA's wheels, in the toolkit, and on the PATH that the environment would have."""
    roots = [site / "nvidia" / wheel for site in environment.sites for wheel in ("cuda_nvcc", "cu13")]
    named = re.findall(r"--xla_gpu_cuda_data_dir=(\S+)", os.environ.get("XLA_FLAGS", ""))
    roots += map(Path, filter(None, [*named, os.environ.get("CUDA_ROOT")]))
    roots += [TOOLKIT, environment.prefix]
    folders = [*(str(root / "bin") for root in roots), *os.get_exec_path()]
    return shutil.which("ptxas", path=os.pathsep.join(folders)) is not None


def _requirement(package: InstalledPackage, cuda: int, environment: Environment) -> str:
    if cuda >= 13:
        return f"nvidia-cuda-nvcc=={cuda}.*"
    installed = (f"{name}=={distribution.version}" for name, distribution in environment.distributions.items())
    limits = [package.facts.ptxas_limits[release] for release in installed if release in package.facts.ptxas_limits]
    return f"nvidia-cuda-nvcc-cu{cuda}{','.join(limits)}"


def missing_ptxas(packages: Sequence[InstalledPackage], installer: Installer) -> Iterator[Problem]:
    for package in packages:
        if package.facts.runs_ptxas and package.cuda and not _is_findable(installer.environment):
            message = f"{package.facts.names[0]} compiles its kernels with ptxas, which it will not find"
            step = installer.install(_requirement(package, package.cuda, installer.environment))
            yield Problem("missing-ptxas", message, own_step=step)
