"""Deciding on arrival: how near the ceiling each policy comes, and how fast it decides."""

import math
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

import planner
from benchmarks.bench import Bench, outside_data, print_header, print_row
from benchmarks.generator import build
from planner.core.arrays import Floats
from planner.core.timetable import Timetable
from planner.files.case_file import load_cases
from planner.live.bound import foresight_bound
from planner.live.dispatcher import Dispatcher
from planner.live.policy import LiveThreshold
from planner.live.queue import CHOSEN, Place
from planner.live.stream import Stream
from planner.replay.clock import work
from planner.replay.tuning import Tuner

_ARRIVALS, _SERVERS, _WAITING = 1_000_000, 10, 1000


@dataclass(frozen=True)
class Trial:
    cases: pd.DataFrame
    scenario: dict[str, Any]
    fitting_days: int

    def given(self, **settings: Any) -> "Trial":
        return replace(self, scenario=self.scenario | settings)

    def worked_by(self, shifts: list[str], minutes: int) -> "Trial":
        analysts = [{"name": f"a{n}", "shift": shift} for n, shift in enumerate(shifts)]
        return self.given(analysts=analysts, deadline={"minutes": minutes})

    def halves(self) -> tuple[Stream, Stream]:
        stream = _stream(self.cases, self.scenario)
        early = stream.day < stream.day.min() + self.fitting_days
        return stream.take(early), stream.take(~early)


def run(bench: Bench) -> None:
    parts = {
        "quality": _quality,
        "limits": _limits,
        "decision": _decision,
        "replay": _replay,
        "backtest": _backtest,
    }
    for name in bench.chosen(parts):
        parts[name](bench)


def _stream(cases: pd.DataFrame, settings: dict[str, Any]) -> Stream:
    scenario = planner.load_scenario(settings)
    read = load_cases(cases, scenario).data
    return Stream.of(read, Timetable(scenario), read.score)


def _generated(seed: int = 0, days: int = 12) -> Trial:
    cases, scenario = build("stream", seed, None, days)
    return Trial(cases, scenario, days // 2)


def _trials(bench: Bench) -> Iterator[tuple[str, Trial]]:
    folder = outside_data(bench.shared) / "cases"
    settings = yaml.safe_load((folder / "merchant.yaml").read_text())
    merchant = Trial(pd.read_csv(folder / "merchant_payments.csv.gz"), settings, 11)
    yield "merchant", merchant
    yield "merchant, 95% in time", merchant.given(deadline={"minutes": 120, "service_level": 0.95})
    for seed in range(bench.seeds or 3):
        yield f"stream, seed {seed}", _generated(seed)
    # No default was chosen with these rosters in view.
    yield "merchant, night cover", merchant.worked_by(["11:00-19:00", "19:00-03:00"], 150)
    yield "merchant, breaks", merchant.worked_by(["09:00-13:00, 14:00-18:00"] * 2, 100)
    yield "merchant, six hours", merchant.worked_by(["12:00-21:00"], 360)
    other = _generated(seed=7)
    yield "stream, two people", other.worked_by(["08:00-16:00", "12:00-20:00"], 45)
    yield "stream, twelve people", other.worked_by(["06:00-14:00", "14:00-22:00"] * 6, 240)
    skilled = build("desk", 7, 9)[1]
    analysts = [each | {"shift": "09:00-18:00"} for each in skilled["analysts"]]
    yield "stream, skills and limits", other.given(analysts=analysts)


def _quality(bench: Bench) -> None:
    print_header(
        "Expected saving on later days, as a share of foresight_bound (and in time)",
        *("work", "bound", "live", "rule", "fixed price", "tuned threshold"),
    )
    for name, trial in _trials(bench):
        earlier, later = trial.halves()
        tuner, bound = Tuner(earlier), foresight_bound(later)
        policies = tuner.live(), tuner.rule(), tuner.fixed_price(), tuner.threshold()
        replays = (work(later, policy) for policy in policies)
        shares = (f"{of.expected_saving / bound:.1%} ({of.in_time or 1:.0%})" for of in replays)
        print_row(name, f"{bound:,.0f}", *shares)


def _limits(bench: Bench) -> None:
    print_header(
        "Where only a daily limit binds",
        *("limit", "live, of the daily plan", "minutes spent by noon", "arrivals by noon"),
    )
    for unit, amount in (("cases", 100), ("minutes", 700)):
        trial = _generated().given(analysts=[], capacity={unit: amount})
        earlier, later = trial.halves()
        worked, days = work(later, Tuner(earlier).live()), trial.cases["date"].str[:10]
        daily = trial.scenario | {"deadline": None}
        planned = sum(
            planner.plan(trial.cases[days == day], daily).expected_saving
            for day in sorted(set(days))[trial.fitting_days :]
        )
        minutes, early = worked.reviews.minutes, worked.reviews.start % 86_400 < 43_200
        print_row(
            f"{amount} {unit}",
            f"{worked.expected_saving / planned:.1%}",
            f"{minutes[early].sum() / minutes.sum():.0%}",
            f"{(later.hour % 24 < 12).mean():.0%}",
        )


def _microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=200, repeat=7)) / 200 * 1e6


def _decision(bench: Bench) -> None:
    from sklearn.linear_model import LogisticRegression

    print_header(f"One decision, with {_WAITING:,} waiting", "call", "microseconds", "of the model")
    features = np.random.default_rng(0).normal(size=(200, 5))
    model = LogisticRegression().fit(features, features[:, 0] > 0)
    earlier, later = _generated().given(deadline={"minutes": 1440}).halves()
    live, first = Tuner(earlier).live(), later.day == later.day[0]
    *cases, newest = later.arrivals(
        np.flatnonzero(first & (later.gain > 0) & (later.hour % 24 < 21))
    )
    dispatcher = Dispatcher(later.timetable, live)
    queue = dispatcher.queue
    queue.advance(newest.time)
    for number in range(_WAITING):
        case = cases[number % len(cases)]._replace(id=str(number))
        queue.hold(Place(CHOSEN, -live.priority(case), case))
    free, last = next(iter(queue.on_duty)), newest._replace(gain=1e-3)
    one, timetable = later.terms.cases.take(later.case[:1]), later.timetable
    times = {
        "LogisticRegression.predict_proba": _microseconds(
            lambda: model.predict_proba(features[:1])
        ),
        "live, on arrival": _microseconds(lambda: dispatcher.answer(last)),
        "live, for a free analyst": _microseconds(lambda: live.takes(free, queue, 0)),
        "working out one case's formulas and shifts first": _microseconds(
            lambda: Stream.of(one, timetable, one.score).arrivals(np.arange(1))
        ),
    }
    for name, taken in times.items():
        print_row(name, f"{taken:.0f}", f"{taken / next(iter(times.values())):.2f}")


def _replay(bench: Bench) -> None:
    print_header(
        f"{_ARRIVALS:,} arrivals, {_SERVERS} analysts, 90% busy, oldest first",
        *("simulator", "CPU seconds", "times ours", "largest difference in a wait"),
    )
    random = np.random.default_rng(0)
    gaps, lengths = (np.ceil(random.exponential(mean, _ARRIVALS)) for mean in (600 / 9, 600))
    columns = {
        "case_id": np.char.mod("%07d", np.arange(_ARRIVALS)),
        "date": pd.Timestamp("2027-01-04") + pd.to_timedelta(gaps.cumsum(), "s"),
        "score": 0.5,
        "effort": lengths / 60,
    }
    scenario = planner.load_scenario(
        {
            "costs": {"miss": 100},
            "handling_minutes": "effort",
            "deadline": {"minutes": 1440},
            "analysts": [{"name": "analyst", "count": _SERVERS}],
        }
    )
    cases = load_cases(pd.DataFrame(columns), scenario).data

    def ours(gaps: Floats, lengths: Floats) -> Floats:
        stream = Stream.of(cases, Timetable(scenario), cases.score)
        return work(stream, LiveThreshold(-math.inf)).reviews.start - stream.time

    simulators = {"planner": ours} | ({"SimPy": _simpy, "Ciw": _ciw} if bench.peers else {})
    results = {}
    for name, simulate in simulators.items():
        start = time.process_time()
        results[name] = simulate(gaps, lengths), time.process_time() - start
        (waits, seconds), (our_waits, our_seconds) = results[name], results["planner"]
        difference = np.abs(waits - our_waits).max()
        print_row(name, f"{seconds:.2f}", f"{seconds / our_seconds:.1f}", f"{difference:g} s")


def _simpy(gaps: Floats, lengths: Floats) -> Floats:
    import simpy

    world, waits = simpy.Environment(), [0.0] * len(gaps)
    team = simpy.Resource(world, _SERVERS)

    def case(number: int, length: float) -> Iterator[Any]:
        arrived = world.now
        with team.request() as turn:
            yield turn
            waits[number] = world.now - arrived
            yield world.timeout(length)

    def source() -> Iterator[Any]:
        for number, (gap, length) in enumerate(zip(gaps.tolist(), lengths.tolist(), strict=True)):
            yield world.timeout(gap)
            world.process(case(number, length))

    world.process(source())
    world.run()
    return np.array(waits)


def _ciw(gaps: Floats, lengths: Floats) -> Floats:
    import ciw

    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Sequential([*gaps.tolist(), math.inf])],
        service_distributions=[ciw.dists.Sequential(lengths.tolist())],
        number_of_servers=[_SERVERS],
    )
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_customers(len(gaps))
    records = sorted(simulation.get_all_records(), key=lambda record: record.id_number)
    return np.array([record.waiting_time for record in records])


def _backtest(bench: Bench) -> None:
    print_header("A whole backtest of stream over 30 days", "command", "CPU seconds", "of reading")
    trial = _generated(days=30)
    with tempfile.TemporaryDirectory() as folder:
        trial.cases.to_csv(Path(folder, "cases.csv"), index=False)
        Path(folder, "live.yaml").write_text(yaml.safe_dump(trial.scenario))

        def seconds(*arguments: str) -> float:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        reading = min(
            seconds("-c", "import pandas; pandas.read_csv('cases.csv')") for _ in range(3)
        )
        backtest = "-m", "planner", "backtest", "cases.csv", "-s", "live.yaml", "-o", "out"
        whole = min(seconds(*backtest) for _ in range(3))
    print_row("import pandas and read the file", f"{reading:.2f}", "1.0")
    print_row("planner backtest, with its report", f"{whole:.2f}", f"{whole / reading:.1f}")
