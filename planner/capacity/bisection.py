"""Where a test that is costly to make turns from true to false."""

import math
from bisect import bisect_left
from collections.abc import Callable


def last_true(
    holds: Callable[[int], bool], most: float = math.inf, guess: int = 1, stride: int = 0
) -> int:
    """The largest number up to `most` for which `holds`, which is true of 0 and then turns false.

    It steps away from `guess`, ever further, so that the numbers tried stay near the answer.
    `stride` is about how far out the guess may be. By default, that is as far as it is from 0.
    """
    low, high = 0, int(min(max(guess, 1), most))
    stride = stride or high
    while high > low and holds(high):
        low, high, stride = high, int(min(high + stride, most)), 2 * stride
    while not low and high > stride:
        if holds(high - stride):
            low = high - stride
        else:
            high, stride = high - stride, 2 * stride
    return low + bisect_left(range(low + 1, high), True, key=lambda number: not holds(number))


def first_true(holds: Callable[[int], bool], least: int, most: int, stride: int = 1) -> int:
    """The first number from `least` for which `holds`. It is above `most` where there is none."""
    return least + last_true(lambda count: not holds(least + count - 1), most - least + 1, stride)
