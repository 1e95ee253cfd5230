import json
import os
import re
import sys
import zipfile

import pytest

from cudnn_shim.environment import locate
from tests.support import BARE, CUBLAS, CUDNN_8, NEWEST, OLDEST, cli, library, needs, run
from tools.fetch_cudnn import CUDA_HEADERS, PROGRAMS

WHEEL_OF_9 = {"PYTHONPATH": NEWEST.parents[1], "LD_LIBRARY_PATH": CUBLAS}
RUN = "cudnn-compat run -- COMMAND"
pytestmark = pytest.mark.skipif(
    any(list(folder.glob("libcudnn*.so.*")) for folders in locate.places().values() for folder in folders),
    reason="this machine has a cuDNN of its own",
)


def doctor(*paths, env=None, status=1):
    return json.loads(cli("doctor", *paths, "--format", "json", env=BARE | (env or {}), status=status).stdout)


def cures(report):
    """Return each kind of problem's cure, with the path of Python and pip's options left out."""
    shorten = re.compile(r"\S+ -m (pip install) --no-cache-dir").sub
    return {problem["kind"]: shorten(r"\1", problem["cure"]) for problem in report["problems"]}


@pytest.fixture
def build(tmp_path):
    def program(root, *options, body="cudnnGetVersion()"):
        # The constructor would leave a mark if the doctor ever ran or loaded it.
        mark = f'__attribute__((constructor)) void mark(void) {{ fopen("{tmp_path}/ran", "w"); }}'
        head = "#include <cudnn.h>\n#include <dlfcn.h>\n#include <stdio.h>"
        (tmp_path / "a.c").write_text(f"{head}\n{mark}\nint main(void) {{ return !{body}; }}")
        includes = f"-I{root / 'include'}", f"-I{CUDA_HEADERS}"
        run("gcc", tmp_path / "a.c", *includes, "-Wl,--as-needed", library(root), *options, "-o", tmp_path / "program")
        return tmp_path / "program"

    yield program
    assert not (tmp_path / "ran").exists()


def linked_copy(root, folder):
    folder.mkdir()
    for file in (root / "lib").glob("*.so.?"):
        (folder / file.name).symlink_to(file)
    return folder


@needs(PROGRAMS)
def test_the_wheels_that_people_ask_about():
    report = doctor(PROGRAMS, env=WHEEL_OF_9)
    needs = {need["path"].rpartition("/")[2].split(".")[0].split("-")[0]: need for need in report["needs"]}
    assert {name: (need["cudnn"], need["how"], len(need["removed_imports"])) for name, need in needs.items()} == {
        "libctranslate2": (8, "carried", 0),
        "cudnn": (8, "linked", 19),
        "libonnxruntime_providers_cuda": (8, "linked", 8),
        "libonnxruntime_providers_tensorrt": (8, "linked", 0),
    }
    assert [problem["cure"] for problem in report["problems"] if problem["kind"] == "needs-8"] == [
        "cudnn-compat enable"
    ] * 3
    assert ["tensorrt" in note for note in report["notes"]] == [True]
    assert any("nvidia-cublas-cu11" in problem["cure"] for problem in report["problems"])


def test_a_sound_environment_draws_no_complaint(build):
    report = doctor(build(NEWEST, f"-Wl,-rpath={NEWEST / 'lib'}"), env=WHEEL_OF_9, status=0)
    assert [installed["version"] for installed in report["installed"]] == [NEWEST.parents[1].name]
    assert cli("doctor", env=BARE | WHEEL_OF_9).stdout.endswith("No problems.\n")


def test_the_cure_for_a_need_for_8_cures_it(build, tmp_path):
    program = build(CUDNN_8)
    assert cures(doctor(program, env=WHEEL_OF_9)) == {"needs-8": RUN}
    assert cures(doctor(program))["needs-8"].startswith("pip install")
    cli(
        "run",
        "--",
        sys.executable,
        "-m",
        "cudnn_compat",
        "doctor",
        program,
        env=BARE | WHEEL_OF_9,
    )
    cli("install", tmp_path / "shim", env=BARE | WHEEL_OF_9)
    doctor(program, env={"LD_LIBRARY_PATH": f"{tmp_path}/shim/lib:{CUBLAS}"}, status=0)
    (tmp_path / "shim/lib/libcudnn_compat.so").unlink()
    assert cures(doctor(program, env={"LD_LIBRARY_PATH": f"{tmp_path}/shim/lib"})) == {
        "missing-library": f"cudnn-compat install {tmp_path}/shim"
    }


def test_a_need_for_9_with_only_8(build):
    assert cures(doctor(build(NEWEST), env={"LD_LIBRARY_PATH": CUDNN_8 / "lib"})) == {
        "needs-9": f"pip install 'nvidia-cudnn-cu12>=9,<10' && {RUN}"
    }


def test_cudnn_9_off_the_path_of_a_program_that_opens_it_by_name(build):
    program = build(NEWEST, body='dlopen("libcudnn.so.9", RTLD_NOW)')
    report = doctor(program, env=WHEEL_OF_9)
    assert [need["how"] for need in report["needs"]] == ["opened by name"]
    assert cures(report) == {"off-path": RUN}
    run(program, env=BARE, status=1)
    cli("run", program, env=BARE | WHEEL_OF_9)
    (program.parent / "ran").unlink()


def test_a_symlink_from_8_onto_9(build, tmp_path):
    folder = linked_copy(NEWEST, tmp_path / "lib")
    (folder / "libcudnn.so.8").symlink_to("libcudnn.so.9")
    found = cures(doctor(build(CUDNN_8), env={"LD_LIBRARY_PATH": folder}))
    assert found == {"symlink": f"rm {folder}/libcudnn.so.8", "needs-8": RUN}


@needs(OLDEST)
def test_partial_and_mixed_installs(build, tmp_path):
    folder = linked_copy(NEWEST, tmp_path / "lib")
    (folder / "libcudnn_ops.so.9").unlink()
    assert list(cures(doctor(folder))) == ["partial-install"]
    (folder / "libcudnn_ops.so.9").symlink_to(OLDEST / "lib" / "libcudnn_ops.so.9")
    assert list(cures(doctor(folder))) == ["mixed-install"]
    program = build(NEWEST, f"-Wl,--disable-new-dtags,-rpath={NEWEST / 'lib'}")
    assert list(cures(doctor(program, env={"LD_LIBRARY_PATH": f"{OLDEST}/lib:{CUBLAS}"}))) == ["mixed-install"]


@needs(OLDEST)
@pytest.mark.parametrize(
    ("capability", "root", "expected"),
    [
        ("7.0", NEWEST, {"gpu-too-old": "pip install 'nvidia-cudnn-cu12>=9,<9.11'"}),
        ("7.0", OLDEST, {}),
        ("12.0", OLDEST, {"gpu-too-new": "pip install 'nvidia-cudnn-cu12>=9.7,<10'"}),
        ("12.0", NEWEST, {}),
    ],
)
def test_a_gpu_that_the_cudnn_does_not_run_on(tmp_path, capability, root, expected):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho 'Some GPU, {capability}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert cures(doctor(root, env={"PATH": tmp_path}, status=int(bool(expected)))) == expected


@needs(PROGRAMS)
def test_a_truncated_or_foreign_file_gets_a_line(build, tmp_path):
    whole, wheel = build(CUDNN_8).read_bytes(), next(PROGRAMS.glob("ctranslate2*")).read_bytes()
    files = {
        "cut.so": whole[:2000],
        "tail.so": whole[:-900],
        "four.so": whole[:4],
        "empty": b"",
        "a\x1b.dll": b"MZ" * 99,
        "cut.whl": wheel[:9999],
    }
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    done = cli("doctor", "program", *files, cwd=tmp_path, env=BARE | WHEEL_OF_9, status=2)
    assert done.stderr == "cudnn-compat: 6 files could not be judged, so the result is incomplete\n"
    assert "  a\\x1b.dll: truncated or damaged\n" in done.stdout
    assert "needs-8: program needs cuDNN 8" in done.stdout


def test_what_cannot_be_read_gets_a_line_and_the_rest_is_still_judged(build, tmp_path):
    folder = tmp_path / "tree"
    (tmp_path / "elsewhere").mkdir()
    build(CUDNN_8).rename(tmp_path / "elsewhere" / "model.data")
    folder.mkdir()
    (folder / "linked").symlink_to("../elsewhere")
    (folder / "again").symlink_to(".")
    (folder / "loop.so").symlink_to("loop.so")
    os.mkfifo(folder / "pipe.so")
    with zipfile.ZipFile(folder / "app.jar", "w") as jar:
        jar.write(tmp_path / "elsewhere" / "model.data", "native/libapp.so")
    report = doctor(folder, env=WHEEL_OF_9, status=2)
    assert [row["path"].rpartition("/")[2] for row in report["unreadable"]] == ["loop.so", "pipe.so"]
    assert [row["path"].rpartition("/")[2] for row in report["needs"]] == ["libapp.so", "model.data"]


def test_a_need_is_followed_through_other_libraries(build, tmp_path):
    build(CUDNN_8, "-shared", "-fPIC", "-Dmain=f").rename(tmp_path / "libf.so")
    (tmp_path / "app.c").write_text("int f(void); int main(void) { return f(); }")
    link = f"-L{tmp_path}", "-lf", "-Wl,-rpath=$ORIGIN,--allow-shlib-undefined"
    run("gcc", tmp_path / "app.c", *link, "-o", tmp_path / "app")
    (problem,) = doctor(tmp_path / "app", env=WHEEL_OF_9)["problems"]
    assert problem["message"].startswith(f"{tmp_path}/app, through libf.so, needs cuDNN 8")
