import matplotlib.pyplot as plt
import pytest

from pyrpart import load
from pyrpart.exchange.model_files import save


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def reloaded(tmp_path):
    """A function that gives a fit back without its training rows."""

    def through_a_file(fit):
        save(fit, tmp_path / "fit.json")
        return load(tmp_path / "fit.json")

    return through_a_file
