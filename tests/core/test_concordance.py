import numpy as np
import pytest

from planner.core.concordance import concordance


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_share_is_that_of_all_pairs_with_a_tie_as_half(seed, weighted):
    random = np.random.default_rng(seed)
    values = random.integers(6, size=30).astype(float)
    weights = random.uniform(1, 9, 30) if weighted else np.ones(30)
    first, second = np.split(random.permutation(30), [11])
    won = [(np.sign(values[a] - values[b]) + 1) / 2 for a in first for b in second]
    sizes = [weights[a] * weights[b] for a in first for b in second]
    found = concordance(values, first, second, weights if weighted else None)
    assert found.share == pytest.approx(np.average(won, weights=sizes))


def test_an_empty_set_shows_nothing():
    assert not concordance(np.arange(3.0), np.arange(3), np.arange(0)).is_shown
