import pytest

from cudnn_shim import core
from cudnn_shim.bindings.prototypes import RawApi
from tests.support import CUDNN_9S, NEWEST, cli, each_release, library
from tools.fetch_cudnn import CUDA_HEADERS


@pytest.fixture(params=each_release(CUDNN_9S))
def on_each_9(request):
    """The environment that chooses each real cuDNN 9 in turn."""
    return {"CUDNN_COMPAT_LIBRARY": library(request.param), "CUDA_HOME": CUDA_HEADERS.parent}


@pytest.fixture(scope="session")
def flags(on_newest):
    return cli("flags", env=on_newest).stdout.split()


@pytest.fixture(scope="session")
def shim_api():
    """The core in this process, with a cuDNN 9 loaded: the one that a GPU test has chosen, or else the newest."""
    with pytest.MonkeyPatch.context() as patch:
        if not core.load.cache_info().currsize:
            patch.setenv("CUDNN_COMPAT_LIBRARY", str(library(NEWEST)))
        api = RawApi(core.load(), core.PREFIX)
        assert api.cudnnOpsInferVersionCheck() == 0
    return api
