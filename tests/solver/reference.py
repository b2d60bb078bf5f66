"""The oracle's day as an integer program in PuLP, for days too large for brute force."""

import math

import pulp


def among(cases):
    return lambda item, _: len(set(cases).intersection(item))


def caps(oracle):
    """What an item with an analyst uses of each upper limit, whose limit it is, and its size."""
    team = oracle.scenario.get("capacity", {})
    yield oracle.minutes, None, oracle.today(team.get("minutes"))
    yield among(oracle.cases), None, oracle.today(team.get("cases"))
    for name, person in oracle.people.items():
        yield oracle.minutes, name, person.minutes
        yield among(oracle.cases), name, person.cases
    for item in oracle.items:
        yield among(item[:1]), None, 1
    for cases, _, most in oracle.demands:
        yield among(cases), None, most


def reference_plan(oracle, nodes=200):
    """A good assignment: enough required work, then least short of `at_least`, then most gain.

    Returns it with the most required work that was found. Callers measure it with the oracle.
    """
    problem = pulp.LpProblem("reference", pulp.LpMaximize)
    options = [(item, name) for item in oracle.items for name in oracle.able(item)]
    taken = [problem.add_variable(f"x{k}", cat="Binary") for k in range(len(options))]
    if not options:
        return {}, 0

    def total(amount, only=None):
        both = zip(options, taken, strict=True)
        return pulp.lpSum(
            amount(item, name) * x for (item, name), x in both if only in (None, name)
        )

    def most(objective):
        problem.setObjective(objective + 0 * taken[0])
        problem.solve(pulp.HiGHS(msg=False, gapRel=1e-6, mip_max_nodes=nodes))
        chosen = [
            option for option, x in zip(options, taken, strict=True) if (x.value() or 0) > 0.5
        ]
        return {case: name for item, name in chosen for case in item}

    for amount, analyst, limit in caps(oracle):
        if limit < math.inf:
            problem += total(amount, analyst) / (limit or 1) <= limit / (limit or 1)

    work = total(lambda item, _: oracle.work_of.get(item, 0))
    most_work = oracle.work(most(work))
    problem += work >= math.ceil(oracle.enough(most_work, oracle.work(oracle.cases)))
    lacking = [problem.add_variable(f"s{k}", lowBound=0) for k in range(len(oracle.quotas))]
    for (cases, fewest, _), short in zip(oracle.quotas, lacking, strict=True):
        problem += total(among(cases)) + short >= fewest
    if lacking:
        least = oracle.quota_shortfall(most(-pulp.lpSum(lacking)))
        problem += pulp.lpSum(lacking) <= least
    scale = sum(abs(oracle.gain(*option)) for option in options) / len(options) or 1
    return most(total(oracle.gain) / scale), most_work
