import numpy as np
import pytest
from hypothesis import settings

from bench.data import MissingDataError

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test whose data set is absent, naming the set's source."""
    try:
        return (yield)
    except MissingDataError as error:
        pytest.skip(str(error))
