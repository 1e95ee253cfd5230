"""`run`, `enable` and the import give a program the same libraries."""

import os
import shutil
import sys
import zipfile

import pytest

from cudnn_shim.system import startup
from tests.support import BARE, CUDNN_8, NEWEST, cli, library, needs, run
from tools.fetch_cudnn import CUPY_14, NEW_GLIBC, PROGRAMS

# This opens a library as native code does, with nothing of Python's in between.
OPENER = """
#include <dlfcn.h>
long call(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW);
  return handle ? ((long (*)(void))dlsym(handle, name))() : -1;
}
"""


@pytest.fixture(params=["run", "enable", "import"])
def start(request, venv_with_9):
    """Returns the function that runs Python code in the environment with cudnn-compat's help, and gives its output."""
    venv = venv_with_9

    def output(code):
        if request.param == "run":
            return cli("run", "--", venv.python, "-c", code, env=BARE).stdout
        if request.param == "import":
            code = f"import cudnn_shim.auto\n{code}"
            return run(sys.executable, "-c", code, env=BARE | {"PYTHONPATH": venv.site}).stdout
        cli("enable", venv.prefix, env=BARE)
        return venv.run(code).stdout

    return output


def test_installed_libraries_become_findable(start):
    code = """import ctypes
print(ctypes.CDLL("libcudnn.so.8").cudnnGetVersion(), ctypes.CDLL("libcudnn.so.9").cudnnGetVersion() // 10000)
print(ctypes.CDLL("libcudnn_ops_infer.so").cudnnGetVersion())
for name in "libcublas.so.12", "libcublasLt.so.12", "libcudnn_adv.so.9":
    ctypes.CDLL(name)
try:
    ctypes.CDLL("libcudnn.so")
except OSError:
    print("no bare name")"""
    assert start(code) == "8907 9\n8907\nno bare name\n"


def test_a_copy_that_the_program_finds_itself_is_not_displaced(start, venv):
    own = venv.compile("app/own/libcublas.so.12", "int mark(void) { return 7; }", "-Wl,-soname=libcublas.so.12")
    code = "int mark(void); long cudnnGetVersion(void); long f(void) { return mark() + cudnnGetVersion(); }"
    user = venv.compile("app/user.so", code, own, library(CUDNN_8), "-Wl,--enable-new-dtags,-rpath=$ORIGIN/own")
    assert start(f"import ctypes; print(ctypes.CDLL('{user}').f())") == "8914\n"


def test_a_package_that_opens_the_bare_name_for_8_gets_8(start, venv):
    venv.write("paddle/version/__init__.py", "cuda_version = '12.0'\ncudnn_version = '8.6.0'\n")
    opener = venv.compile("paddle/libs/libphi.so", OPENER)
    code = f"""import ctypes
call = ctypes.CDLL('{opener}').call
print(call(b"libcudnn.so", b"cudnnGetVersion"), call(b"libcublas.so", b"cublasGetCudartVersion") > 0)"""
    assert start(code) == "8907 True\n"


def test_a_package_that_the_catalog_does_not_know(start, venv):
    code = OPENER + 'long version(void) { return call("libcudnn.so.8", "cudnnGetVersion"); }'
    opener = venv.compile("unknown/native.so", code)
    assert start(f"import ctypes; print(ctypes.CDLL('{opener}').version())") == "8907\n"


def test_a_child_python_is_served_too(start):
    child = "import ctypes; print(ctypes.CDLL('libcudnn.so.8').cudnnGetVersion())"
    assert start(f'import subprocess, sys; subprocess.run([sys.executable, "-c", "{child}"])') == "8907\n"


@needs(CUPY_14)
def test_cupy_gets_its_modules_back_and_the_users_sitecustomize_still_runs(start, venv):
    for package in CUPY_14.iterdir():
        (venv.site / package.name).symlink_to(package)
    venv.write("sitecustomize.py", "MARK = 1")
    assert start("import sitecustomize, cupy.cuda.cudnn as c; print(c.getVersion(), sitecustomize.MARK)") == "8907 1\n"


def test_run_follows_a_link_to_a_tools_environment(venv_with_9, tmp_path):
    tool = venv_with_9.prefix / "bin" / "tool"
    tool.write_text('#!/bin/sh\necho "$CUDNN_COMPAT_FALLBACK"\n')
    tool.chmod(0o755)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "tool").symlink_to(tool)
    assert cli("run", tmp_path / "bin" / "tool", env=BARE).stdout == f"{library(NEWEST)}\n"


def test_enable_costs_other_programs_no_imports_and_disable_leaves_nothing(venv_with_9):
    venv = venv_with_9
    modules = "import sys; print(*sys.modules)"
    files = sorted(venv.site.iterdir())
    before = set(venv.run(modules).stdout.split())
    cli("enable", venv.prefix, env=BARE)
    assert set(venv.run(modules).stdout.split()) - before == {"_cudnn_compat_enabled", "_ctypes"}
    cli("disable", venv.prefix, env=BARE)
    assert [file for file in sorted(venv.site.iterdir()) if file.name != "__pycache__"] == files
    assert "cannot open" in venv.run("import ctypes; ctypes.CDLL('libcudnn.so.8')", status=1).stderr


def test_python_is_quiet_once_cudnn_compat_has_gone(venv_with_9):
    venv = venv_with_9
    cli("enable", venv.prefix, env=BARE)
    copy = venv.site / "_cudnn_compat_enabled.py"
    package = os.path.dirname(os.path.dirname(startup.__file__))  # noqa: PTH120
    copy.write_text(copy.read_text().replace(package, "/gone"))
    done = venv.run("import ctypes\ntry: ctypes.CDLL('libcudnn.so.8')\nexcept OSError as error: print(error)")
    assert (done.stdout.partition(":")[0], done.stderr) == ("libcudnn.so.8", "")


@needs(PROGRAMS, NEW_GLIBC)
def test_run_allows_the_executable_stack_that_a_new_glibc_refuses(venv_with_9):
    venv = venv_with_9
    with zipfile.ZipFile(next(PROGRAMS.glob("ctranslate2*"))) as wheel:
        wheel.extractall(venv.site)
    libraries = venv.site / "ctranslate2.libs"
    new_loader = NEW_GLIBC / "ld-linux-x86-64.so.2", "--library-path", f"{NEW_GLIBC}:{libraries}"
    command = *new_loader, venv.python, "-c", f"import ctypes; ctypes.CDLL('{next(libraries.glob('libctr*'))}')"
    assert "cannot enable executable stack" in run(*command, env=BARE, status=1).stderr
    cli("run", "--", *command, env=BARE)
    ours = *new_loader, sys.executable, "-m", "cudnn_compat"
    assert "executable-stack" in run(*ours, "doctor", venv.prefix, env=BARE, status=1).stdout
    shutil.copy(shutil.which("printenv"), venv.prefix / "bin")
    assert "GLIBC_TUNABLES" not in run(*ours, "run", venv.prefix / "bin" / "printenv", env=BARE).stdout
