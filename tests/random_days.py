"""Seeded small days that mix every feature of a scenario that bears on a single day."""

import random

import pandas as pd

from tests.oracle import Oracle

MONDAY, TUESDAY = "2027-01-11", "2027-01-12"
CONDITIONS = ["amount > 150", "channel == 'card'", "channel != 'wire'", "score < 0.4", "effort > 8"]


def random_day(seed, size=6):
    """The cases, and the scenario as a mapping. Every bundle fits someone, as the oracle needs."""
    cases, scenario = any_day(seed, size)
    too_big = cases["case_id"].isin(fitting_nobody(Oracle(cases, scenario)))
    return cases.assign(customer=cases["customer"].mask(too_big, "")), scenario


def fitting_nobody(oracle):
    """The cases of the bundles that nobody can take whole."""
    return {
        case
        for item in oracle.items
        if len(item) > 1 and not any(oracle.fits(dict.fromkeys(item, who)) for who in oracle.people)
        for case in item
    }


def keyed_by_part(cases, run):
    """The cases with a key for each part into which a saved run split their bundles."""
    state = pd.read_parquet(run / "state.parquet").set_axis(sorted(cases["case_id"]))
    if "bundle_part" not in state:
        return cases
    part = cases["case_id"].map(state["bundle_part"])
    keys = cases["customer"] + "/" + part.astype(str)
    return cases.assign(customer=keys.mask((part < 0) | (cases["customer"] == ""), ""))


def any_day(seed, size=6):
    rng = random.Random(seed)

    def some(chance, **settings):
        return {key: value for key, value in settings.items() if rng.random() < chance}

    def limit(low, high):
        amount = rng.randint(low, high)
        return rng.choice([amount, amount, {"mon": amount, "tue": amount // 2}, {"mon": amount}])

    def analyst(name):
        return (
            {"name": name}
            | some(0.7, minutes=limit(8, 5 * size))
            | some(0.1, count=2)
            | some(
                0.4,
                cases=limit(1, size // 2),
                speed=rng.choice([0.8, 1.25, 2]),
                handles=rng.choice(CONDITIONS),
                catch_rate=rng.choice([0.7, "0.95 if channel == 'card' else 0.6"]),
                false_block_rate=rng.choice([0.02, "0.1 * score"]),
                handling_minutes=rng.choice([7, "effort / 2 + 3"]),
                review_cost=rng.choice([0, 9, "0.01 * amount"]),
            )
            | some(0.1, days_off=[MONDAY])
        )

    def rule(number):
        fewest = rng.randint(1, size // 2)
        demands = [
            {"review": "all"},
            {"review": "none"},
            {"at_least": fewest},
            {"at_most": fewest},
            {"at_least": fewest, "at_most": fewest + 1},
        ]
        where = some(0.9, where=rng.choice(CONDITIONS))
        return {"name": f"rule {number}"} | where | rng.choice(demands)

    cases = pd.DataFrame(
        {
            "case_id": f"c{number}",
            "score": round(rng.random() ** 2, 4),
            "amount": round(rng.lognormvariate(5, 1), 2),
            "effort": rng.choice([5, 10, round(rng.uniform(2, 15), 1)]),
            "channel": rng.choice(["card", "wire", "crypto"]),
            "customer": rng.choice(["", *(f"k{key}" for key in range(size // 2))]),
        }
        for number in rng.sample(range(100 * size), size)
    ).assign(date=rng.choice([MONDAY, TUESDAY]))
    scenario = {
        "probability": rng.choice(["score", "0.5 * score"]),
        "assumptions": {"fee": {"value": 15, "source": "contract"}},
        "costs": {"miss": "amount + fee", "false_block": rng.choice([30, "20 + 0.3 * amount"])}
        | some(0.6, review=rng.choice([1, 12]), false_alarm="effort", effectiveness=0.9),
        "handling_minutes": "effort",
        "rules": [rule(number) for number in range(rng.choice([0, 0, 1, 2, 3]))],
        "capacity": some(0.35, cases=limit(1, size), minutes=limit(10, 7 * size)),
        "analysts": [analyst(name) for name in ["ana", "ben", "cy"][: rng.choice([0, 1, 2, 2, 3])]],
    }
    scenario |= some(
        0.35,
        auto_block=rng.choice([True, *CONDITIONS]),
        bundle={"by": "customer", "extra_minutes": rng.choice([0, 0.3, 1])},
    )
    return cases, scenario


def overloaded_day(seed, size=6):
    """With one more `review: all` rule, which most days cannot meet."""
    cases, scenario = random_day(seed, size)
    where = random.Random(seed).choice([True, *CONDITIONS])
    scenario["rules"].append({"name": "all", "where": where, "review": "all"})
    return cases, scenario
