import os
import shutil
import signal
import subprocess
import sys

import pytest

from cudnn_shim import core
from cudnn_shim.system import loader, redirect
from tests.support import BARE, CUDNN_8, NEWEST, OLDEST, cli, library, needs, run
from tools.fetch_cudnn import CUDA_HEADERS


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Has a DT_RPATH to real cuDNN 8."""
    folder = tmp_path_factory.mktemp("program")
    (folder / "old.c").write_text("#include <cudnn.h>\nint main(void) { return cudnnAdvInferVersionCheck(); }\n")
    options = f"-I{CUDNN_8 / 'include'}", f"-I{CUDA_HEADERS}", f"-Wl,--disable-new-dtags,-rpath={CUDNN_8 / 'lib'}"
    run("gcc", folder / "old.c", library(CUDNN_8), *options, "-o", folder / "old")
    return folder / "old"


def test_it_beats_rpath_in_a_child_process(program, on_newest):
    done = cli("run", "--", "sh", "-c", f"cd / && {program} && true", env=on_newest | {"CUDNN_COMPAT_LOG": 1})
    assert done.stderr == "cudnn-compat: cudnnAdvInferVersionCheck: ok\n"


def test_arguments_input_and_exit_status_pass(on_newest):
    done = cli(
        "run",
        "--",
        "sh",
        "-c",
        'cat; echo "$@"; exit 7',
        "sh",
        "--help",
        "--",
        "a b",
        env=on_newest,
        input="in ",
        status=7,
    )
    assert done.stdout == "in --help -- a b\n"


def test_signals_reach_the_command(on_newest):
    command = [sys.executable, "-m", "cudnn_compat", "run", "--", "sh", "-c", "echo ready; exec sleep 60"]
    with subprocess.Popen(command, env=os.environ | on_newest, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGPIPE)  # which Python itself ignores
        assert process.wait(30) == -signal.SIGPIPE


def test_the_users_own_paths_and_preloads_stay(on_newest):
    env = on_newest | {"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/mine"}
    preload, path = cli("run", "printenv", "LD_PRELOAD", "LD_LIBRARY_PATH", env=env).stdout.split()
    assert (preload.split(":")[0], path) == ("libm.so.6", "/mine")


@needs(OLDEST)
def test_a_program_gets_the_cudnn_9_of_its_own_environment(tmp_path):
    site = tmp_path / "lib" / "python3.9" / "site-packages"
    site.mkdir(parents=True)
    (site / "nvidia").symlink_to(OLDEST.parent)
    (tmp_path / "bin").mkdir()
    shutil.copy(shutil.which("printenv"), tmp_path / "bin")
    env = {"CUDNN_COMPAT_LIBRARY": None, "PYTHONPATH": NEWEST.parents[1]}
    assert cli("run", tmp_path / "bin" / "printenv", "CUDNN_COMPAT_FALLBACK", env=env).stdout == f"{library(OLDEST)}\n"


@pytest.mark.parametrize("glibc", [(2, 31), (2, 36)])
def test_a_space_in_the_packages_path(program, tmp_path, monkeypatch, glibc):
    folder = shutil.copytree(core.library_folder(), tmp_path / "my files")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(loader, "glibc_version", lambda: glibc)
    variables = redirect.variables_for([redirect.Rule("libcudnn.so.8", folder / "libcudnn.so.8", True)], folder)
    env = variables | {"CUDNN_COMPAT_LIBRARY": library(NEWEST), "CUDNN_COMPAT_LOG": 1}
    assert run(program, env=env).stderr.endswith(": ok\n")


def test_no_variable_is_changed_without_need(on_newest):
    env = BARE | on_newest | dict.fromkeys(["LANG", "LC_ALL", "LC_CTYPE"])
    plain, under_run = (
        set(done.stdout.split("\0")) for done in (run("env", "-0", env=env), cli("run", "env", "-0", env=env))
    )
    assert {line.partition("=")[0] for line in plain ^ under_run} == {
        "LD_AUDIT",
        "CUDNN_COMPAT_RULES",
        "CUDNN_COMPAT_FALLBACK",
    }


def test_code_that_counts_on_its_hosts_cudnn_9_gets_9(tmp_path, on_newest):
    (tmp_path / "a.c").write_text("long cudnnGetVersion(void); long version(void) { return cudnnGetVersion(); }")
    run("gcc", "-shared", "-fPIC", tmp_path / "a.c", "-o", tmp_path / "a.so")
    code = f"""import ctypes
old = ctypes.CDLL("libcudnn.so.8")
ctypes.CDLL("libcudnn.so.9", ctypes.RTLD_GLOBAL)
print(ctypes.CDLL("{tmp_path}/a.so").version() // 10000, old.cudnnGetVersion())"""
    assert cli("run", sys.executable, "-c", code, env=BARE | on_newest).stdout == "9 8907\n"


def test_a_command_that_cannot_start_is_named(on_newest):
    assert "cannot run no-such-command" in cli("run", "--", "no-such-command", env=on_newest, status=2).stderr
    assert "give a command" in cli("run", "--", status=2).stderr
