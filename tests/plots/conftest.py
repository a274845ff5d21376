import matplotlib.pyplot as plt
import pytest

from pyrpart import datasets, rpart


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def titanic():
    return rpart("survived ~ .", datasets.load("ptitanic"), cp=0.02, xval=0)


@pytest.fixture(scope="session")
def reliability():
    return rpart("Reliability ~ .", datasets.load("cu.summary"), xval=0)


@pytest.fixture(scope="session")
def cars():
    """The case study's tree of 59 leaves."""
    return rpart("Price ~ .", datasets.load("cu.summary"), minbucket=1, cp=0, seed=1)
