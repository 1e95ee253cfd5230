"""Build the legacy LSTM program with CMake and with pkg-config."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support import FIXTURES, cli, run

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(legacy CXX)
find_package(cudnn-compat REQUIRED)
add_executable(train "{}" runtime.cpp)
target_link_libraries(train PRIVATE cudnn-compat::cudnn-compat)
"""
# With no GPU, the program ends at cudnnCreate, and needs no more of CUDA's runtime than these names.
RUNTIME = 'extern "C" { void cudaMalloc() {} void cudaMemcpy() {} void cudaGetErrorString() {} }'
SOURCE = FIXTURES / "programs" / "train_lstm.cpp"
CMAKE = sys.executable, "-m", "cmake"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(SOURCE))
    (tmp_path / "runtime.cpp").write_text(RUNTIME)
    return tmp_path


@pytest.fixture
def installed(tmp_path, on_newest):
    cli("install", tmp_path / "the shim", env=on_newest)
    return tmp_path / "the shim"


def starts_on_cudnn_9(program):
    env = {"CUDA_VISIBLE_DEVICES": "", "LD_LIBRARY_PATH": None, "CUDNN_COMPAT_LIBRARY": None}
    assert "libcudnn.so.9 => /" in run("ldd", program, env=env).stdout
    assert run(program, env=env, status=1).stderr.startswith("cuDNN: CUDNN_STATUS_")


def test_cmake_finds_the_package_from_path(project, on_newest):
    run(
        *CMAKE,
        "-S",
        project,
        "-B",
        project / "build",
        env=on_newest | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
    )
    run(*CMAKE, "--build", project / "build")
    starts_on_cudnn_9(project / "build" / "train")


def test_cmake_passes_on_why_there_is_no_cudnn(project):
    done = run(
        *CMAKE,
        "-S",
        project,
        "-B",
        project / "build",
        f"-DCMAKE_PREFIX_PATH={sys.prefix}",
        env={"CUDNN_COMPAT_LIBRARY": "/nowhere"},
        status=1,
    )
    assert "CUDNN_COMPAT_LIBRARY is /nowhere" in " ".join(done.stderr.split())


def test_cmake_finds_an_installed_folder(project, installed):
    run(
        *CMAKE,
        "-S",
        project,
        "-B",
        project / "build",
        f"-DCMAKE_PREFIX_PATH={installed}",
        env={"CUDNN_COMPAT_LIBRARY": "/unused"},
    )
    run(*CMAKE, "--build", project / "build")
    starts_on_cudnn_9(project / "build" / "train")


def test_pkg_config(project, on_newest):
    cli("install", installed := project / "shim", env=on_newest)
    flags = run(
        "pkg-config", "--cflags", "--libs", "cudnn-compat", env={"PKG_CONFIG_PATH": installed / "lib" / "pkgconfig"}
    ).stdout
    run("g++", SOURCE, project / "runtime.cpp", "-o", project / "train", *shlex.split(flags))
    starts_on_cudnn_9(project / "train")
