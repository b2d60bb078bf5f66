"""Where a test that is costly to make turns from true to false."""

import math
from bisect import bisect_left
from collections.abc import Callable


def last_true(holds: Callable[[int], bool], most: float = math.inf, guess: int = 1) -> int:
    """The largest number up to `most` for which `holds`, which is true of 0 and then turns false.

    Doubling from a guess keeps the numbers tried near the answer, where they are cheap to try.
    """
    low, high = 0, int(min(max(guess, 1), most))
    while high > low and holds(high):
        low, high = high, int(min(2 * high, most))
    return low + bisect_left(range(low + 1, high), True, key=lambda number: not holds(number))


def first_true(holds: Callable[[int], bool], least: int, most: int) -> int:
    """The first number from `least` for which `holds`. It is above `most` where there is none."""
    return least + last_true(lambda count: not holds(least + count - 1), most - least + 1)
