"""Each case's chance of a label whatever its outcome, from how it was picked for review."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class LabelChances:
    """Each array is (cases,)."""

    group: Ints
    """From 0. The cases of one day, or of one draw of the audit, have the same."""
    chosen: Bools
    """For a review, by a policy or by the audit."""
    drawn: Bools
    audit_chance: Floats
    """0 where the audit does not cover it."""
    known: Bools
    """Whether it has a label."""
    fair: Bools
    """Whether that label would have come with either outcome."""
    mature: Bools

    @cached_property
    def of_each(self) -> Floats:
        """0 for a label that came another way."""
        chosen, known, fair = self.chosen, self.known, self.fair
        covered = (self.audit_chance > 0) & (self.drawn | ~chosen)
        chance = np.where(covered, self.audit_chance, chosen)
        chance[known & ~(chosen & fair)] = 0
        # Labels of passed cases are a sample only where all of the group's have one.
        lacking = np.bincount(self.group, ~chosen & ~(known & fair))
        is_whole = (lacking == 0)[self.group] & (~known | fair)
        return np.where(is_whole | self.mature, 1.0, chance)

    def for_a_file(self) -> Floats:
        """Allowing for audit reviews that were never answered.

        A reader of the file cannot tell a drawn blank from an undrawn one, and would take the
        audit to have found nothing in them. So if two of five drawn cases have no label, they and
        two fifths of the undrawn ones get a chance of 0.
        """
        chance, random = self.of_each.copy(), np.random.default_rng(0)
        covered = (self.audit_chance > 0) & (chance < 1)
        for group in np.unique(self.group[covered & self.drawn]):
            frame = covered & (self.group == group)
            drawn = np.flatnonzero(frame & self.drawn)
            answered = self.known[drawn] & (chance[drawn] > 0)
            blanks = np.flatnonzero(frame & ~self.drawn & ~self.known)
            chance[drawn[~answered]] = 0
            chance[random.permutation(blanks)[round(answered.mean() * len(blanks)) :]] = 0
        return chance
