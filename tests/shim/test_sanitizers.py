"""The core over stand-ins for cuDNN 9 and the driver, under the sanitizers. The scenarios are in tests/native."""

import os
import re
import sys

import pytest

from tests.support import NEWEST, ROOT, run
from tools.fetch_cudnn import CUDA_HEADERS

NATIVE = ROOT / "tests" / "native"
SCENARIOS = [
    (source.stem, name)
    for source in sorted(NATIVE.glob("*_test.cpp"))
    for name in re.findall(r'\{"([\w-]+)", [\w<>]+\},', source.read_text())
]


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def sanitized(request, tmp_path_factory):
    build, cmake = tmp_path_factory.mktemp("sanitized"), (sys.executable, "-m", "cmake")
    settings = {
        "CMAKE_CXX_FLAGS": f"-g1 -Werror -fsanitize={request.param} -fno-sanitize-recover=all",
        "HEADERS": f"{NEWEST / 'include'};{CUDA_HEADERS}",
        "Python_EXECUTABLE": sys.executable,
    }
    run(*cmake, "-S", NATIVE, "-B", build, *(f"-D{name}={value}" for name, value in settings.items()))
    run(*cmake, "--build", build, "--parallel", os.cpu_count())
    return build


@pytest.mark.parametrize(("program", "scenario"), SCENARIOS)
def test_scenario(sanitized, program, scenario):
    no_other_cudnn = {"CUDNN_COMPAT_LIBRARY": None, "LD_LIBRARY_PATH": None}
    # TSan cannot start under the address randomisation of recent kernels.
    done = run("setarch", "-R", sanitized / program, scenario, env=no_other_cudnn)
    assert done.stderr == ""


def test_memory_stays_flat_over_a_million_life_cycles(tmp_path, flags, on_newest):
    run("g++", "-std=c++17", NATIVE / "life_cycles.cpp", "-o", tmp_path / "cycles", *flags)
    early, late = map(int, run(tmp_path / "cycles", env=on_newest).stdout.split())
    assert late - early < 16 * 1024  # the program's own output buffer is most of this
