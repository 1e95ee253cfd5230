import shutil

import pytest

import cudnn_catalog
from tests.shim.every_name import program_with_every_removed_name
from tests.support import CUDNN_8, FIXTURES, RELEASES, cli, each_release, library, run
from tools.fetch_cudnn import CUDA_HEADERS

CATALOG = cudnn_catalog.load()
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
COMPILERS = [
    ("gcc", "c", ["-std=c99", *STRICT]),
    ("g++", "cpp", ["-std=c++11", *STRICT]),
    ("clang", "c", ["-std=c11", *STRICT]),
    ("clang++", "cpp", ["-std=c++17", *STRICT]),
    ("nvcc", "cu", []),
]
SMALL = "#include <cudnn.h>\nint main(void) { cudnnRNNDescriptor_t d; return cudnnCreateRNNDescriptor(&d); }\n"


def write(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize(("compiler", "suffix", "options"), COMPILERS, ids=[entry[0] for entry in COMPILERS])
def test_every_removed_name_and_header_builds_and_links(tmp_path, on_each_9, compiler, suffix, options):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    source = program_with_every_removed_name(CATALOG.removed_headers)
    flags = cli("flags", env=on_each_9).stdout.split()
    run(compiler, *options, write(tmp_path / f"old.{suffix}", source), "-o", tmp_path / "old", *flags)
    bare = {"CUDNN_COMPAT_LIBRARY": None, "LD_LIBRARY_PATH": None}
    assert run(tmp_path / "old", env=bare).stdout == "117 2000 1"  # cuDNN 9's status and version


@pytest.mark.parametrize("root", each_release(root for version, root in RELEASES.items() if version.startswith("9.")))
def test_the_legacy_program_needs_the_overlay_and_builds_with_it(root, drop_in):
    check = "g++", "-fsyntax-only", *STRICT, FIXTURES / "programs" / "train_lstm.cpp"
    headers = f"-I{root / 'include'}", "-isystem", CUDA_HEADERS
    assert "cudnnSetRNNDescriptor_v6" in run(*check, *headers, status=1).stderr
    run(*check, f"-I{drop_in.parent / 'include'}", *headers)


def test_an_old_makefile_may_compile_and_link_apart_and_name_cudnn(tmp_path, on_newest):
    cflags, libs = (cli("flags", half, env=on_newest).stdout.split() for half in ("--cflags", "--libs"))
    run("gcc", "-c", write(tmp_path / "old.c", SMALL), "-o", tmp_path / "old.o", *cflags)
    run("gcc", tmp_path / "old.o", "-Wl,--as-needed", "-lcudnn", *libs, "-o", tmp_path / "old")
    run(tmp_path / "old", env={"CUDNN_COMPAT_LIBRARY": None})


def test_linking_libcudnn_so_8_as_well_fails(tmp_path, flags, drop_in):
    for old in (drop_in / "libcudnn.so.8", library(CUDNN_8)):
        done = run("gcc", write(tmp_path / "old.c", SMALL), old, *flags, "-o", tmp_path / "old", status=1)
        assert "libcudnn.so.8" in done.stderr


def test_cudnn_8s_headers_behind_the_overlay_are_refused(tmp_path, drop_in):
    headers = (f"-I{folder}" for folder in (drop_in.parent / "include", CUDNN_8 / "include", CUDA_HEADERS))
    assert "needs cuDNN 9" in run("gcc", "-fsyntax-only", write(tmp_path / "old.c", SMALL), *headers, status=1).stderr


def test_a_source_may_keep_its_own_copy_of_cudnn_7s_names(tmp_path, flags):
    source = write(tmp_path / "old.c", SMALL + "typedef enum { FASTEST } cudnnConvolutionFwdPreference_t;\n")
    run("gcc", source, *flags, "-o", tmp_path / "old", status=1)
    run("gcc", source, *flags, "-o", tmp_path / "old", "-DCUDNN_COMPAT_NO_V7")
