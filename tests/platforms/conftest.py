import pytest


@pytest.fixture(scope="session")
def wheel_for(request):
    """Finds one of the wheels that `tools/wheels` built, by the end of its name."""
    folder = request.config.getoption("--wheels")
    if folder is None:
        pytest.skip("it needs --wheels: see docs/development.md")
    return lambda platform: next(folder.absolute().glob(f"cudnn_compat-*{platform}.whl"))
