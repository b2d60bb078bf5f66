"""The oracle's day as an integer program for scipy, for days too large for brute force."""

import math

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp


def reference_plan(oracle, nodes=200):
    """A good assignment, least shortfall first. Callers measure it with the oracle itself."""
    options = [(item, name) for item in oracle.items for name in oracle.able(item)]
    if not options:
        return {}
    minutes = np.array([oracle.minutes(*option) for option in options], dtype=float)
    sizes = np.array([len(item) for item, _ in options])
    team = oracle.scenario.get("capacity", {})
    caps = [(minutes, oracle.today(team.get("minutes"))), (sizes, oracle.today(team.get("cases")))]
    for name, person in oracle.people.items():
        own = np.array([analyst == name for _, analyst in options])
        caps += [(minutes * own, person.minutes), (sizes * own, person.cases)]
    caps += [([item == other for other, _ in options], 1) for item in oracle.items]

    # One more column for each rule holds its shortfall.
    rules = len(oracle.demands)
    rows = []
    for number, (cases, fewest, most) in enumerate(oracle.demands):
        counts = [len(cases.intersection(item)) for item, _ in options]
        caps.append((counts, most))
        rows.append((np.append(counts, np.arange(rules) == number), fewest, math.inf))
    for use, limit in caps:
        scale = limit if 0 < limit < math.inf else 1
        rows.append((np.append(use, np.zeros(rules)) / scale, -math.inf, limit / scale))

    def least(costs):
        matrix, lower, upper = zip(*rows, strict=True)
        return milp(
            costs,
            constraints=LinearConstraint(np.array(matrix), lower, upper),
            integrality=1,
            bounds=Bounds(0, np.append(np.ones(len(options)), np.full(rules, math.inf))),
            options={"node_limit": nodes, "mip_rel_gap": 1e-6},
        )

    shortfall = np.append(np.zeros(len(options)), np.ones(rules))
    first = least(shortfall)
    rows.append((shortfall, 0, round(first.fun)))
    gains = np.array([oracle.gain(*option) for option in options])
    second = least(np.append(-gains / (np.abs(gains).mean() or 1), np.zeros(rules)))
    taken = (first.x if second.x is None else second.x)[: len(options)] > 0.5
    chosen = [option for option, take in zip(options, taken, strict=True) if take]
    return {case: name for item, name in chosen for case in item}
