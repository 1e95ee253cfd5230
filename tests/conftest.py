import pytest
from hypothesis import settings

from cudnn_harness.errors import HarnessError
from cudnn_harness.running.gpu import require_gpu
from tests.support import cli

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    try:
        require_gpu()
    except HarnessError as reason:
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=str(reason)))


@pytest.fixture(scope="session")
def drop_in(tmp_path_factory):
    """The `lib` folder of a fresh `cudnn-compat install`."""
    folder = tmp_path_factory.mktemp("installed")
    cli("install", folder)
    return folder / "lib"
