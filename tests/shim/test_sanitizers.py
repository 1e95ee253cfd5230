"""The core over a stand-in for cuDNN 9, under the sanitizers. The scenarios are in tests/native/core_test.cpp."""

import os
import re
import sys

import pytest

from tests.support import NEWEST, ROOT, run
from tools.fetch_cudnn import CUDA_HEADERS

NATIVE = ROOT / "tests" / "native"
SCENARIOS = re.findall(r'\{"([\w-]+)", \w+\},', (NATIVE / "core_test.cpp").read_text())


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def core_test(request, tmp_path_factory):
    build, cmake = tmp_path_factory.mktemp("sanitized"), (sys.executable, "-m", "cmake")
    settings = {
        "CMAKE_CXX_FLAGS": f"-g1 -Werror -fsanitize={request.param} -fno-sanitize-recover=all",
        "HEADERS": f"{NEWEST / 'include'};{CUDA_HEADERS}",
        "Python_EXECUTABLE": sys.executable,
    }
    run(*cmake, "-S", NATIVE, "-B", build, *(f"-D{name}={value}" for name, value in settings.items()))
    run(*cmake, "--build", build, "--parallel", os.cpu_count())
    return build / "core_test"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(core_test, scenario):
    # TSan cannot start under the address randomisation of recent kernels.
    done = run("setarch", "-R", core_test, scenario, env={"CUDNN_COMPAT_LIBRARY": None, "LD_LIBRARY_PATH": None})
    assert done.stderr == ""


def test_memory_stays_flat_over_a_million_life_cycles(tmp_path, flags, on_newest):
    run("g++", "-std=c++17", NATIVE / "life_cycles.cpp", "-o", tmp_path / "cycles", *flags)
    early, late = map(int, run(tmp_path / "cycles", env=on_newest).stdout.split())
    assert late - early < 16 * 1024  # the program's own output buffer is most of this
