import pytest

from tests.vignettes.running import VIGNETTES, run


@pytest.fixture(scope="module")
def vignette(request, tmp_path_factory):
    """The finished run of the vignette that the test file is named after."""
    name = request.path.stem.removeprefix("test_")
    return run(VIGNETTES / f"{name}.py", tmp_path_factory.mktemp(name))
