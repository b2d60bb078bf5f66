import itertools

import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves a result in a new folder, and gives the folder."""
    numbers = itertools.count()

    def save(result):
        folder = tmp_path / f"run-{next(numbers)}"
        result.save(folder, report=False)
        return folder

    return save
