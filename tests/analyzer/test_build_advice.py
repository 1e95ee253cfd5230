"""What `scan` says of a tree's build system, and of the vendored files."""

import pytest

from cudnn_analyzer.scan import scan
from cudnn_compat.reports.scan.summary import summary
from cudnn_shim.build.vendor import vendor

RNN = "void f(cudnnRNNDescriptor_t d) { cudnnSetRNNBiasMode(d, CUDNN_RNN_NO_BIAS); }\n"
CONVOLUTION = "void g(void) { cudnnGetConvolutionForwardAlgorithm(0, 0, 0, 0, 0, 0, 0, 0); }\n"
REAL, OURS = "#include <cudnn.h>\n", '#include "cudnn_compat.h"\n'


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({}, "add $(cudnn-compat flags)"),
        ({"CMakeLists.txt": "", "docs/Makefile": ""}, "with:\n    cmake -DCMAKE_PREFIX_PATH=DIR\nTo ship"),
        ({"CMakeLists.txt": "find_path(X cudnn.h $ENV{CUDNN_HOME})"}, "PATH=DIR -DCUDNN_HOME=DIR\n"),
        ({"src/Makefile": "all:\n\tcc -I$(CUDNN_PATH)/include old.c"}, "make CUDNN_PATH=DIR\n"),
        ({"Makefile": ""}, "CPATH=DIR/include LIBRARY_PATH=DIR/lib make\n"),
        ({"meson.build": ""}, "LDFLAGS=-LDIR/lib meson setup build\n"),
    ],
)
def test_the_advice_fits_the_build_system(tree, files, advice):
    tree({"old.c": REAL + RNN, **files})
    assert advice in summary(scan(["."]))


def files_with_findings():
    return sorted({found.source.display for found in scan(["."]).findings})


def test_only_files_that_see_the_vendored_header_are_cured(tree):
    sources = {"direct.c": OURS + RNN, "common.h": OURS, "indirect.c": '#include "common.h"\n' + RNN}
    vendor(tree({**sources, "without.c": REAL + RNN, "off.c": f"#if 0\n{OURS}#endif\n{REAL}{RNN}"}) / "third")
    assert files_with_findings() == ["off.c", "without.c"]
    assert scan(["."]).cured == 2


@pytest.mark.parametrize(("comment", "left"), [("", []), ("# ", ["old.c"])])
def test_a_forced_include_cures_every_file(tree, comment, left):
    vendor(tree({"old.c": REAL + RNN, "Makefile": f"{comment}CFLAGS += -include cudnn_compat.h\n"}))
    assert files_with_findings() == left


def test_the_header_alone_cures_only_what_it_defines(tree):
    vendor(folder := tree({"rnn.c": OURS + RNN, "convolution.c": OURS + CONVOLUTION}))
    (folder / "cudnn_compat.cpp").unlink()
    assert files_with_findings() == ["rnn.c"]


def test_they_cure_no_removed_header_and_no_arithmetic(tree):
    vendor(tree({"header.c": OURS + "#include <cudnn_ops_infer.h>\n", "sum.c": OURS + "int m = CUDNN_VERSION / 1000;"}))
    assert files_with_findings() == ["header.c", "sum.c"]
