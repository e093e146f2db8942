import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from teachset.teaching import request

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="Mix this into every teacher's seed.")


def pytest_configure(config):
    """A descent is chaotic, so another seed stands in for another processor's rounding."""
    seed, own = config.getoption("seed"), request._generator
    np.random.seed(seed)  # noqa: NPY002
    if seed:
        request._generator = lambda state: np.random.default_rng([seed, own(state).integers(2**63)])


@pytest.fixture(autouse=True)
def _seed_the_global_stream(pytestconfig):
    """Targets that are fitted with no seed of their own draw from it."""
    np.random.seed(pytestconfig.getoption("seed"))  # noqa: NPY002
