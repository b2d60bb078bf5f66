"""Two servers under random scenarios and requests keep every promise of the log."""

import random
from contextlib import suppress

import pytest

import planner
from planner.files.case_file import load_history
from planner.service.errors import StateError
from tests.service.support import DAILY, case, logged

NAMES = "ana", "bo", "cy"
LIMITS = {"minutes": 40}, {"cases": 3}, {"cases": 6, "minutes": 50}
FEATURES = [
    {"capacity": {"cases": 10}},
    {"bundle": {"by": "owner", "extra_minutes": 0.5}},
    {"audit": {"share": 0.2}},
    {"auto_block": True, "costs": {"miss": "amount", "review": 1, "false_block": 100}},
    {"rules": [{"where": "amount > 550", "review": "all"}, {"where": "amount < 99", "at_most": 1}]},
    {"experiment": {"holdout": 0.3}},
    {"timezone": "Asia/Tokyo"},
]
WAITS = {}, {"backlog": {"days": 1, "decay": 0.2}}, {"deadline": {"minutes": 600}}
PUT_BACK = "skipped", "lapsed", "released", "escalated"


@pytest.fixture
def database(sqlite):
    return sqlite


class Office:
    """Each step goes to one server, and then to the other."""

    def __init__(self, draw, clock):
        self.draw, self.clock, self.ids = draw, clock, []

    def arrive(self, here, there, _):
        draw, first = self.draw, len(self.ids)
        numbers = range(first, first + draw.choice([1, 10]))
        rows = [case(n, draw.randint(1, 600), owner=f"k{draw.randrange(20)}") for n in numbers]
        assert here.intake(rows) == there.intake(rows)
        self.ids += [row["case_id"] for row in rows]

    def work(self, here, there, name):
        if given := here.next(name):
            assert there.next(name).case_id == given.case_id
            outcomes = "positive", "negative", "escalated" if name == "ana" else None
            if outcome := self.draw.choice(outcomes):
                there.outcome(given.case_id, name, outcome)
            elif self.draw.random() < 0.5:
                here.skip(given.case_id, name)

    def manage(self, here, there, name):
        here.mark_absent(name, self.draw.random() < 0.3, "lead")
        with suppress(StateError):
            there.reassign(self.draw.choice(self.ids), name, "lead")

    def wait(self, *_):
        self.clock.wait(minutes=self.draw.choice([1, 40, 1440]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_case_is_held_twice_or_ends_twice(start, clock, tmp_path, caplog, seed):
    draw = random.Random(seed)
    team = [{"name": name, **draw.choice(LIMITS)} for name in NAMES]
    team[0]["escalates"] = {"to": "cy", "share": 0.2, "minutes": 5}
    scenario = DAILY | {"analysts": team} | WAITS[seed % len(WAITS)]
    for feature in draw.sample(FEATURES, 4):
        scenario |= feature
    servers, office = (start(scenario), start()), Office(draw, clock)
    steps = office.arrive, office.work, office.manage, office.wait
    for step in office.arrive, *draw.choices(steps, [4, 10, 1, 2], k=40):
        step(*draw.sample(servers, 2), draw.choice(NAMES))
    clock.wait(days=2)

    with_whom = {}
    for event in servers[0].events():
        if event.event == "started":
            assert with_whom[event.case_id] is None
        elif event.event in (*PUT_BACK, "finished"):
            assert with_whom[event.case_id] == event.analyst
        if event.event in ("arrived", "started", *PUT_BACK):
            with_whom[event.case_id] = event.analyst if event.event == "started" else None
        elif event.event in ("finished", "passed", "blocked", "expired"):
            del with_whom[event.case_id]
    (file := tmp_path / "history.csv").write_bytes(servers[1].history_csv())
    read = load_history(file, planner.load_scenario(scenario)).data.cases
    assert sorted(read.ids) == sorted(office.ids)
    assert servers[1].results().done == len(logged(servers[1], "finished")) > 0
    assert not caplog.records
