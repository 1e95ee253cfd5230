"""The modules on real CuPy 14, as far as that goes with no GPU. tests/gpu/test_cupy_api.py has the numbers."""

import ast
import re
import zipfile

import pytest

from tests.support import needs, python
from tools.fetch_cudnn import CUPY_14, PROGRAMS

pytestmark = needs(CUPY_14, PROGRAMS)


@pytest.fixture
def env(on_newest):
    return on_newest | {"PYTHONPATH": CUPY_14}


def test_cupy_is_imported_only_with_one_of_the_modules(env):
    code = """
        import importlib.util, sys
        import cudnn_shim.auto
        print("cupy" in sys.modules)
        names = "cupy.cudnn", "cupyx.cudnn", "cupy.cuda.cudnn", "cupy_backends.cuda.libs.cudnn"
        print(all(map(importlib.util.find_spec, names)), importlib.util.find_spec("cupy.other"))
        from cupy import cudnn
        from cupy.cuda import cudnn as low
        from cupy_backends.cuda.libs import cudnn as lower
        import cupyx.cudnn
        cudnn.set_max_workspace_size(5)
        print(cupyx.cudnn.get_max_workspace_size(), low.CuDNNError is lower.CuDNNError, low.available, low.getVersion())
    """
    assert python(code, env=env).stdout == "False\nTrue None\n5 True True 8907\n"
    assert "No module named 'cupy.cudnn'" in python("import cupy.cudnn", env=env, status=1).stderr


@pytest.mark.parametrize(("module", "count"), [("cupyx.cudnn", 50), ("cupy_backends.cuda.libs.cudnn", 140)])
def test_the_functions_have_cupy_13s_names_and_parameters(env, module, count):
    """CuPy's extension modules keep each function's signature at the start of its docstring."""
    with zipfile.ZipFile(next(PROGRAMS.glob("cupy*"))) as wheel:
        binary = wheel.read(next(name for name in wheel.namelist() if name.startswith(module.replace(".", "/") + ".")))
    theirs = {
        name.decode(): [part.split("=")[0].split()[-1] for part in parameters.decode().split(",") if part.strip(" *")]
        for name, parameters in re.findall(
            rb"\0(?!operator|decltype)([a-zA-Z]\w+)\(([\w ,*=.]*)\)(?: -> \w+)?[\0\n]", binary
        )
    }
    theirs.pop("create_activation_descriptor", None)  # CuPy defines it twice, so it has two docstrings
    assert len(theirs) >= count
    code = f"""
        import cudnn_shim.auto, inspect, {module} as ours
        print({{name: list(inspect.signature(getattr(ours, name)).parameters) for name in {list(theirs)}}})
    """
    assert ast.literal_eval(python(code, env=env).stdout) == theirs


def test_the_binding_takes_addresses_and_raises_cupys_error(env):
    code = """
        import cudnn_shim.auto, pickle, numpy
        from cupy.cuda import cudnn
        weights, dims = cudnn.createFilterDescriptor(), numpy.array([2, 3, 4], "i4")
        cudnn.setFilterNdDescriptor_v4(weights, cudnn.CUDNN_DATA_HALF, 0, nbDims=3, filterDimA=dims.ctypes.data)
        print(cudnn.getFilterNdDescriptor(weights, 3))
        try:
            cudnn.setFilter4dDescriptor_v4(weights, 0, 0, -1, 1, 1, 1)
        except cudnn.CuDNNError as error:
            print(error.status, pickle.loads(pickle.dumps(error)))
    """
    assert python(code, env=env).stdout == "(2, 0, 3, (2, 3, 4))\n3 cuDNN Error: CUDNN_STATUS_BAD_PARAM\n"
