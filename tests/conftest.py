"""Every test runs with bounds checks in the kernels, and with seeded, quick property tests."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["NUMBA_BOUNDSCHECK"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def images():
    """The folder of sample pictures."""
    return Path(__file__).parent.parent / "images"
