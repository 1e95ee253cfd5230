import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cudnn_analyzer.project.source import MAX_BYTES
from cudnn_analyzer.scan import scan
from tests.support import FIXTURES, ROOT, cli

SOURCE = "// café\n#if CUDNN_MAJOR > \\\n 7\nint n =\tcudnnRNNSetClip(a);\n#else\ncudnnRNNGetClip();\n#endif\n"


def report(*arguments, status):
    return json.loads(cli("scan", *arguments, "--format", "json", status=status).stdout)


def test_the_bundled_example():
    found = json.loads(cli("scan", FIXTURES / "programs", "--format", "json", cwd=ROOT, status=1).stdout)["findings"]
    assert {row["path"] for row in found} == {"fixtures/programs/train_lstm.cpp"}
    assert len(found) == 8


def test_json(tree):
    tree({"src/a.c": SOURCE})
    assert report("src", status=1)["findings"][0].items() >= {
        "path": "src/a.c", "line": 4, "column": 9, "rule": "removed-api", "severity": "error",
        "symbol": "cudnnRNNSetClip", "message": "cuDNN 9 removed cudnnRNNSetClip, so this does not compile",
    }.items()  # fmt: skip


def test_text(tree):
    tree({"a.c": SOURCE})
    assert cli("scan", status=1).stdout.splitlines()[:6] == [
        "Stops the build (1)",
        "",
        "a.c:4:9: removed-api: cuDNN 9 removed cudnnRNNSetClip, so this does not compile",
        "  4 | int n =    cudnnRNNSetClip(a);",
        "    |            ^^^^^^^^^^^^^^^",
        "  help: use cudnnRNNSetClip_v9",
    ]


def test_a_clean_tree_exits_0(tree):
    tree({"a.c": "int n = cudnnRNNForward();\n", "logo.png": b"\x89PNG cudnnRNNSetClip("})
    assert cli("scan", ".").stdout.startswith("Nothing found in 1 file.")


@pytest.mark.parametrize(
    "saved",
    [
        SOURCE.replace("\n", "\r\n").encode(),
        SOURCE.replace("\n", "\r").encode(),
        SOURCE.encode("utf-8-sig"),
        SOURCE.encode("latin-1"),
        SOURCE.encode("utf-16"),
        ("\ufeff" + SOURCE).encode("utf-16-be"),
    ],
    ids=["crlf", "cr", "bom", "latin-1", "utf-16", "utf-16-be"],
)
def test_a_file_as_people_save_it(tree, saved):
    tree({"a.c": saved})
    assert [(found.line, found.column) for found in scan(["."]).findings] == [(4, 9)]


def test_names_and_source_stay_text(tree):
    tree({"[red]\x1b[2J\n.c": "cudnnRNNSetClip(); // [/bold] \x1b]0;title\x07 \u202e :smile:\n"})
    output = cli("scan", status=1, env={"FORCE_COLOR": None}).stdout
    assert "\n[red]\\x1b[2J\\n.c:1:1" in output
    assert "[/bold] \\x1b]0;title\\x07 \\u202e :smile:" in output


def test_a_missing_path_is_named(tree):
    done = cli("scan", "nowhere", status=2)
    assert (done.stdout, done.stderr) == ("", "cudnn-compat: cannot scan nowhere: No such file or directory\n")


def test_what_cannot_be_analysed_costs_that_file_alone(tree):
    doubling = "".join(f"#define M{i} M{i + 1} + M{i + 1}\n" for i in range(60))
    root = tree(
        {
            "good.c": SOURCE,
            "huge.c": b" " * MAX_BYTES + b"cudnnRNNSetClip();",
            "huge_but_unrelated.c": b" " * (MAX_BYTES + 1),
            "cut.c": SOURCE.encode("utf-16")[:-1],
            "crash.c": f"#if {'!' * 500_000}CUDNN_MAJOR\ncudnnRNNSetClip();\n#endif\n",
            "bomb.c": f"{doubling}#define DNN(x) M0 cudnn##x\nint n = DNN(Create);\n".replace("DNN(", "BOMB("),
        }
    )
    os.mkfifo(root / "pipe.c")
    (root / "loop.c").symlink_to("loop.c")
    (root / "again").symlink_to(".")
    found = report(".", status=2)
    assert [row["path"] for row in found["findings"]] == ["good.c"]
    assert [row["path"] for row in found["skipped"]] == ["bomb.c", "crash.c", "cut.c", "huge.c", "loop.c", "pipe.c"]


def test_scanned_code_is_never_imported(tree):
    trap = "open('ran', 'w')\n"
    root = tree({"a.c": SOURCE, "json.py": trap, "clang/__init__.py": trap, "faulthandler.py": trap})
    assert len(scan(["."]).findings) == 1
    assert not (root / "ran").exists()


def test_one_file_sees_the_headers_around_it(tree):
    guard = "#define NEW (CUDNN_MAJOR >= 9)\n"
    tree({"include/lib/v.h": guard, "src/a.c": "#include <lib/v.h>\n#if !NEW\ncudnnRNNSetClip();\n#endif\n"})
    assert scan(["src/a.c"]).findings == []


PIECES = [
    *('( ) { } [ ] ; , :: -> < > * = ## # " \' /* */ // \\ R"( enum typedef struct namespace using X 0 cudnn ').split(),
    *["\n", "\n#if ", "\n#else\n", "\n#elif ", "\n#endif\n", "\n#define ", "\n#define X(a) ", "\n#include "],
    *["cudnnRNNSetClip", '"cudnnRNNSetClip"', "CUDNN_VERSION", "dlsym"],
    *"if else elif switch case def for in not ? / % == >= 1000 9100 8 3 CUDNN_MAJOR CUDNN_MINOR cudnnStatus_t".split(),
    *"cudnnBackendFinalize import from cupy . libcudnn.so.8 pip install torch==2 endif set math try: cdef".split(),
    *"$ ${ $( && || | then fi do done esac RUN ARG ifeq : - ! ` <<EOF EOF %x% lambda".split(),
]


NAMES = (
    "a.cpp b.h c.cu d.py e.pyx f.cmake g.sh requirements.txt pyproject.toml h.yml Dockerfile Makefile i.bat j.ps1 k.rs "
    "l.jl m.go n.nix pom.xml o.json p.ipynb uv.lock build.gradle q.proto"
).split()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30), min_size=len(NAMES), max_size=len(NAMES)))
def test_broken_code_never_ends_a_scan(tree, files):
    tree({name: " ".join(pieces).encode() for name, pieces in zip(NAMES, files, strict=True)})
    report = scan(["."])
    assert len(report.analysed) + len(report.skipped) == len(NAMES)
    assert [skipped for skipped in report.skipped if "a fault" in skipped.reason] == []


def test_explain():
    page = cli("explain", "cudnnRNNBackwardWeights").stdout
    assert "Use cudnnRNNBackwardWeights_v8. The old call adds to dw, so pass CUDNN_WGRAD_MODE_ADD." in page
    assert "no longer compiles" in cli("explain", "removed-api").stdout
    assert "3 in 7.6.5, 2000 in 9.0.0" in cli("explain", "CUDNN_STATUS_BAD_PARAM").stdout
    assert "Did you mean cudnnRNNSetClip " in cli("explain", "cudnnRnnSetClip", status=2).stderr
