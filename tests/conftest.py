import os

import pytest

from tests.oracle import recording
from tests.oracle.session import RSCRIPT, Session

os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="ask R again, and rewrite whole files' answers")


def pytest_collection_modifyitems(items):
    for item in items:
        if "r" in item.fixturenames:
            item.add_marker(pytest.mark.live)


@pytest.fixture(scope="session")
def r_session():
    session = Session()
    yield session
    session.close()


@pytest.fixture(scope="session")
def r(r_session):
    """Live R. The test is skipped without it."""
    if RSCRIPT is None:
        pytest.skip("R is not installed")
    return r_session


@pytest.fixture(scope="module")
def answers(request):
    path, record = recording.path_for(request.path), request.config.getoption("--record")
    tests = {} if record else recording.read(path)
    yield tests
    if record:
        recording.write(path, tests)


@pytest.fixture
def recorded(request, answers, r_session):
    """R's answers from ``tests/recorded``, with the interface of live R."""
    session = r_session if request.config.getoption("--record") else None
    return recording.Recording(answers.setdefault(request.node.name, []), session)
