from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and workloads, which is no part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the outside data folder ../shared is absent")
    return SHARED
