"""The machine's GPUs, and which builds of cuDNN have kernels for them."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import cudnn_catalog
from cudnn_catalog import Version
from cudnn_shim.environment import locate
from cudnn_shim.environment.doctor.model import Gpu, Installation, Problem

JETSON_RELEASE_FILE = Path("/etc/nv_tegra_release")


def present() -> list[Gpu]:
    if not (tool := shutil.which("nvidia-smi")):
        return []
    query = [tool, "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, errors="replace", timeout=20, check=False)
    except subprocess.TimeoutExpired:
        return []
    rows = dict.fromkeys(re.findall(r"(.+), (\d+\.\d+)", done.stdout))
    return [Gpu(name, float(capability)) for name, capability in rows]


def jetson_release() -> int | None:
    """Return the major release of Jetson Linux, or None on any other machine. JetPack 6 has 36."""
    file = JETSON_RELEASE_FILE
    match = re.match(rb"# R(\d+)", file.read_bytes()) if file.is_file() else None
    return int(match[1]) if match else None


def capabilities(version: Version, cuda: int | None) -> tuple[float, float]:
    """Return the oldest and the newest compute capability that a build has kernels for."""
    catalog = cudnn_catalog.load()
    rows = [row for row in catalog.gpu_ranges if row.since <= version][-1:]
    ranges = [(row.oldest, row.newest) for row in rows] + [catalog.cuda_gpu_ranges.get(cuda or 0, (0, float("inf")))]
    return max(oldest for oldest, _ in ranges), min(newest for _, newest in ranges)


def all_fit(gpus: Sequence[Gpu], version: Version, cuda: int | None) -> bool:
    oldest, newest = capabilities(version, cuda)
    return all(oldest <= gpu.capability <= newest for gpu in gpus)


def misfits(gpus: Sequence[Gpu], installation: Installation) -> Iterator[Problem]:
    if not gpus or not installation.version:
        return
    cuda = locate.cuda_major(installation.folder)
    oldest, newest = capabilities(installation.version, cuda)
    for gpu in gpus:
        if not oldest <= gpu.capability <= newest:
            age = "old" if gpu.capability < oldest else "new"
            message = f"{gpu.name} (compute capability {gpu.capability}) is too {age} for {installation}"
            yield Problem(f"gpu-too-{age}", message, library=installation.main)
