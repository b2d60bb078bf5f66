from itertools import product

from planner.capacity.bisection import first_true, last_true


def test_the_turn_is_found_from_any_guess_without_a_step_out_of_range():
    for most, guess, stride in product(range(12), range(-1, 14), (0, 1, 3, 20)):
        for turn in range(most + 1):
            holds = {number: number <= turn for number in range(1, most + 1)}
            assert last_true(holds.__getitem__, most, guess, stride) == turn
        for turn in range(2, most + 2):
            holds = {number: number >= turn for number in range(2, most + 1)}
            assert first_true(holds.__getitem__, 2, most, stride) == turn
