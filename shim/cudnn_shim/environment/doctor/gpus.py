"""The machine's GPUs, and whether each cuDNN runs on them."""

import re
import shutil
import subprocess
from collections.abc import Iterator

import cudnn_catalog
from cudnn_shim.environment.doctor.installations import RUN, pip_install
from cudnn_shim.environment.doctor.model import Gpu, Installation, Problem


def present() -> list[Gpu]:
    if not (tool := shutil.which("nvidia-smi")):
        return []
    query = [tool, "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    try:
        listing = subprocess.run(
            query, capture_output=True, text=True, errors="replace", timeout=20, check=False
        ).stdout
    except subprocess.TimeoutExpired:
        return []
    return [
        Gpu(name, float(capability)) for name, capability in dict.fromkeys(re.findall(r"(.+), (\d+\.\d+)", listing))
    ]


def misfits(gpu: Gpu, installation: Installation) -> Iterator[Problem]:
    ranges = cudnn_catalog.load().gpu_ranges
    version = installation.version
    own = [row for row in ranges if version and row.since <= version]
    if not own or own[-1].holds(gpu.capability):
        return
    is_old = gpu.capability < own[-1].oldest
    fitting = [index for index, row in enumerate(ranges) if row.holds(gpu.capability)]
    if not fitting:
        cure = "use a newer GPU: no cuDNN since 7 runs on this one"
    elif is_old:  # only the builds for CUDA 12 go back that far
        cure = pip_install(None, "<{}.{}".format(*ranges[fitting[-1] + 1].since))
    else:
        cure = pip_install(installation, ">={}.{}".format(*ranges[fitting[0]].since), "--upgrade")
        if installation.major == 8:
            cure += f" && {RUN}"
    age = "old" if is_old else "new"
    message = f"{gpu.name} (compute capability {gpu.capability}) is too {age} for {installation}"
    yield Problem(f"gpu-too-{age}", message, cure)
