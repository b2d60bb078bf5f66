"""Days small enough to work out on paper: every score is 0.5, so a review saves half its amount."""

import pandas as pd

MON, TUE, WED, THU, FRI, SAT, SUN, NEXT_MON = (f"2027-01-{day}" for day in range(11, 19))
PLAIN = {"probability": "score", "costs": {"miss": "amount"}}
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri"]


def cases(amounts, **columns):
    """`amounts` maps each id to its amount."""
    frame = pd.DataFrame({"case_id": list(amounts), "score": 0.5, "amount": list(amounts.values())})
    return frame.assign(**columns)


def listing(ids, **columns):
    return pd.DataFrame({"case_id": pd.array(list(ids), dtype="str"), **columns})


def queues(result):
    """Each open review's analyst."""
    return dict(zip(result.queue["case_id"], result.queue["analyst"], strict=True))


def column(table, name):
    return dict(zip(table["case_id"], table[name], strict=True))
