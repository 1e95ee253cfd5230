"""Which cuDNN 9 gets used, and what happens when there is none."""

import shutil

import pytest

from cudnn_shim.environment import locate
from cudnn_shim.errors import CudnnNotFoundError
from tests.support import CUDNN_8, NEWEST, OLDEST, cli, library, needs, python
from tools.fetch_cudnn import CUDA_HEADERS

BARE = dict.fromkeys(["CUDNN_COMPAT_LIBRARY", "LD_LIBRARY_PATH", "CONDA_PREFIX"])
# Prints a status, and the folders of the cuDNN 9 libraries that are loaded. The arguments are loaded in order.
PROBE = """
    import ctypes, os, sys
    drop_in = [ctypes.CDLL(path) for path in sys.argv[1:]][-1]
    status = drop_in.cudnnCreateRNNDescriptor(ctypes.byref(ctypes.c_void_p()))
    mapped = {line.split()[-1] for line in open("/proc/self/maps") if "libcudnn" in line and ".so.9" in line}
    print(status, *{os.path.dirname(path) for path in mapped})
"""


@pytest.fixture
def lone(drop_in, tmp_path):
    """A drop-in that was told of no cuDNN 9."""
    shutil.copytree(drop_in, tmp_path / "lone", ignore=shutil.ignore_patterns("*.path"))
    return tmp_path / "lone" / "libcudnn.so.8"


@pytest.fixture
def no_system_cudnn():
    try:
        found = python("from cudnn_shim.environment.locate import find_cudnn; print(find_cudnn().library)", env=BARE)
    except AssertionError:
        return
    pytest.skip(f"this machine has {found.stdout}")


@needs(OLDEST)
def test_the_variable_wins_and_installs_never_mix(lone):
    env = {"CUDNN_COMPAT_LIBRARY": library(OLDEST), "LD_LIBRARY_PATH": NEWEST / "lib"}
    assert python(PROBE, lone, env=env).stdout == f"0 {OLDEST / 'lib'}\n"


def test_a_symlink_from_another_folder_works(lone, tmp_path):
    (tmp_path / "link.so").symlink_to(library(NEWEST))
    assert python(PROBE, lone, env={"CUDNN_COMPAT_LIBRARY": tmp_path / "link.so"}).stdout == f"0 {NEWEST / 'lib'}\n"


@needs(OLDEST)
def test_the_one_already_loaded_beats_the_installs_fallback(lone):
    lone.with_name("cudnn9.path").write_text(f"{library(NEWEST)}\n")
    assert python(PROBE, library(OLDEST), lone, env=BARE).stdout == f"0 {OLDEST / 'lib'}\n"


@needs(OLDEST)
def test_a_fallback_that_has_gone_gives_way_to_the_loader(lone):
    lone.with_name("cudnn9.path").write_text("/gone/libcudnn.so.9\n")
    assert python(PROBE, lone, env=BARE | {"LD_LIBRARY_PATH": OLDEST / "lib"}).stdout == f"0 {OLDEST / 'lib'}\n"


@needs(OLDEST)
def test_the_variable_cannot_overrule_one_already_loaded(lone):
    done = python(PROBE, library(OLDEST), lone, env={"CUDNN_COMPAT_LIBRARY": library(NEWEST)})
    assert done.stdout.startswith("1 ")
    assert "this process has loaded" in done.stderr


def test_a_library_that_is_not_cudnn_9_is_named(lone):
    for wrong in (lone, library(CUDNN_8)):
        env = {"CUDNN_COMPAT_LIBRARY": wrong}
        done = python(PROBE, lone, env=env)
        assert (done.stdout, "is not cuDNN 9" in done.stderr) == ("1\n", True)
        assert "is not cuDNN 9" in cli("flags", env=env, status=2).stderr


@needs(OLDEST)
@pytest.mark.parametrize("missing", ["adv", "graph"])
def test_a_partial_install_gives_a_status_where_cudnn_would_abort(lone, tmp_path, missing):
    shutil.copy(library(OLDEST), tmp_path)
    for part in {"graph", "ops", "cnn", "adv"} - {missing}:
        (tmp_path / f"libcudnn_{part}.so.9").symlink_to(OLDEST / "lib" / f"libcudnn_{part}.so.9")
    done = python(PROBE, lone, env=BARE | {"CUDNN_COMPAT_LIBRARY": tmp_path / "libcudnn.so.9"})
    assert done.stdout.startswith("1 ")
    assert f"libcudnn_{missing}.so.9" in done.stderr


def test_with_none_every_entry_point_says_where_it_looked_and_what_to_install(no_system_cudnn, lone, tmp_path):
    native = python(PROBE, lone, env=BARE)
    assert native.stdout == "1\n"
    messages = [
        native.stderr,
        cli("flags", env=BARE, status=2).stderr,
        cli("install", tmp_path / "image", env=BARE).stderr,
        python("import cudnn_shim; cudnn_shim.cudnnCreate()", env=BARE, status=1).stderr,
    ]
    for message in messages:
        assert "CUDNN_COMPAT_LIBRARY: not set" in message
        assert "pip install nvidia-cudnn-cu12" in message


@needs(OLDEST)
def test_python_finds_a_wheel_before_the_loaders_path():
    code = "import cudnn_shim; cudnn_shim.cudnnCreateRNNDescriptor(); print(open('/proc/self/maps').read())"
    maps = python(code, env=BARE | {"PYTHONPATH": OLDEST.parents[1], "LD_LIBRARY_PATH": NEWEST / "lib"}).stdout
    assert str(OLDEST) in maps
    assert str(NEWEST) not in maps


@needs(OLDEST)
def test_conda_is_searched(no_system_cudnn):
    assert (
        f"-I{OLDEST / 'include'}" in cli("flags", "--libs", "--cflags", env=with_cuda({"CONDA_PREFIX": OLDEST})).stdout
    )


def with_cuda(env):
    return BARE | {"CUDA_HOME": CUDA_HEADERS.parent} | env


def test_headers_are_found_in_debians_layout_and_only_if_they_are_cudnn_9s(tmp_path):
    install = locate.Install(tmp_path / "lib" / "x86_64-linux-gnu" / "libcudnn.so.9")
    headers = tmp_path / "include" / "x86_64-linux-gnu"
    shutil.copytree(CUDNN_8 / "include", headers)
    with pytest.raises(CudnnNotFoundError, match="has no headers"):
        install.include()
    shutil.copytree(NEWEST / "include", headers, dirs_exist_ok=True)
    assert install.include() == headers
