import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def printed(capsys):
    """What has been printed since the last call."""
    return lambda: capsys.readouterr().out
