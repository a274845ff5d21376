import pytest

from tests.vignettes.running import VIGNETTES, run
from tools.gallery_pages import keep_for_the_site


@pytest.fixture(scope="module")
def vignette(request, tmp_path_factory):
    """The finished run of the vignette that the test file is named after."""
    name = request.path.stem.removeprefix("test_")
    finished = run(VIGNETTES / f"{name}.py", tmp_path_factory.mktemp(name))
    keep_for_the_site(finished.output)
    return finished
