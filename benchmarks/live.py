"""Deciding on arrival: how near the ceiling each policy comes, and how fast it decides."""

import math
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

import planner
from benchmarks.bench import Bench, microseconds, outside_data, print_header, print_row
from benchmarks.generator import build
from benchmarks.rosters import FEATURES, draw_team
from planner.core.arrays import Floats
from planner.core.timetable import Timetable
from planner.exported.cells import CaseReader
from planner.exported.decision import ARRIVAL
from planner.files.case_file import load_cases
from planner.live.bound import foresight_bound
from planner.live.dispatcher import Dispatcher
from planner.live.lone import LoneArrivals
from planner.live.policy import LiveThreshold
from planner.live.queue import CHOSEN, Place
from planner.live.stream import Stream
from planner.replay.clock import work
from planner.replay.tuning import Tuner

FIRST_SEED = 20_000
"""The policy was developed on lower seeds."""
_ARRIVALS, _SERVERS, _WAITING = 1_000_000, 10, 1000


@dataclass(frozen=True)
class Trial:
    cases: pd.DataFrame
    scenario: dict[str, Any]
    fitting_days: int

    def given(self, **settings: Any) -> "Trial":
        return replace(self, scenario=self.scenario | settings)

    @property
    def days(self) -> list[str]:
        return sorted(set(self.cases["date"].str[:10]))

    def halves(self) -> tuple[Stream, Stream]:
        stream = _stream(self.cases, self.scenario)
        early = stream.day < stream.day.min() + self.fitting_days
        return stream.take(early), stream.take(~early)


def run(bench: Bench) -> None:
    parts = {
        "quality": _quality,
        "realised": _realised,
        "rosters": _rosters,
        "limits": _limits,
        "timed": _timed,
        "decision": _decision,
        "replay": _replay,
        "events": _events,
        "backtest": _backtest,
    }
    for name in bench.chosen(parts):
        parts[name](bench)


def _stream(cases: pd.DataFrame, settings: dict[str, Any]) -> Stream:
    scenario = planner.load_scenario(settings)
    read = load_cases(cases, scenario).data
    return Stream.of(read, Timetable(scenario), read.score)


def _seeds(bench: Bench, usual: int) -> range:
    first = bench.first_seed or FIRST_SEED
    return range(first, first + (bench.seeds or usual))


def _generated(seed: int, days: int = 12, daily: int | None = None) -> Trial:
    cases, scenario = build("stream", seed, daily, days)
    return Trial(cases, scenario, days // 2)


@cache
def _merchant(bench: Bench) -> Trial:
    folder = outside_data(bench.shared) / "cases"
    settings = yaml.safe_load((folder / "merchant.yaml").read_text())
    return Trial(pd.read_csv(folder / "merchant_payments.csv.gz"), settings, 11)


def _with_skills(trial: Trial, seed: int) -> Trial:
    """Twelve analysts, each with their own skills, speed, accuracy and minutes."""
    analysts = build("desk", seed, 9)[1]["analysts"]
    return trial.given(analysts=[each | {"shift": "09:00-18:00"} for each in analysts])


def _standard_trials(bench: Bench, streams: int) -> Iterator[tuple[str, Trial]]:
    merchant = _merchant(bench)
    yield "merchant", merchant
    yield "merchant, 95% in time", merchant.given(deadline={"minutes": 120, "service_level": 0.95})
    for seed in _seeds(bench, streams)[:streams]:
        yield f"stream, seed {seed}", _generated(seed)


def _drawn_trial(bench: Bench, seed: int) -> tuple[str, Trial]:
    """Each feature in turn, on the merchant's bursts and then on smooth arrivals."""
    rng, (turn, feature) = np.random.default_rng(seed), divmod(seed, len(FEATURES))
    name, trial = (
        ("stream", _generated(seed, 10, 1500)) if turn % 2 else ("merchant", _merchant(bench))
    )
    team = draw_team(rng, FEATURES[feature], 1 + (turn % 2 or rng.random() < 0.4), "amount > 400")
    costs = trial.scenario["costs"] | {"expiry": int(rng.choice([0, 0, 3, 15]))}
    return f"{name}, {FEATURES[feature]}", trial.given(**team, costs=costs)


def _quality(bench: Bench) -> None:
    print_header(
        "Expected saving on later days, as a share of foresight_bound (and in time)",
        *(
            "work",
            "bound",
            "live",
            "rule",
            "fixed price",
            "tuned threshold",
            "of its loss, won back",
        ),
    )
    seed = _seeds(bench, 1)[0]
    skilled = "stream, twelve kinds of analyst", _with_skills(_generated(seed), seed)
    for name, trial in *_standard_trials(bench, 3), skilled:
        earlier, later = trial.halves()
        tuner, bound = Tuner(earlier), foresight_bound(later)
        policies = tuner.live(), tuner.rule(), tuner.fixed_price(), tuner.threshold()
        replays = [work(later, policy) for policy in policies]
        live, _, fixed, _ = shares = [of.expected_saving / bound for of in replays]
        cells = (
            f"{at:.1%} ({of.in_time or 1:.0%})" for at, of in zip(shares, replays, strict=True)
        )
        print_row(name, f"{bound:,.0f}", *cells, f"{(live - fixed) / (1 - fixed):.0%}")


def _realised(bench: Bench) -> None:
    print_header(
        "Realised savings, by `planner backtest`",
        *("work", "live, forecast", "realised", "lead over", "lead", "95% interval"),
    )
    for name, trial in _standard_trials(bench, 1):
        result = planner.backtest(trial.cases, trial.scenario, start=trial.days[trial.fitting_days])
        live = result.scores["live"]
        for other in "rule", "tuned_threshold":
            lead = result.versus[other]
            figures = live.forecast_saving, live.realised_saving
            span = f"{lead.interval.low:+,.0f} to {lead.interval.high:+,.0f}"
            print_row(
                name, *(f"{of:,.0f}" for of in figures), other, f"{lead.difference:+,.0f}", span
            )


def _rosters(bench: Bench) -> None:
    rows = []
    for seed in _seeds(bench, 60):
        name, trial = _drawn_trial(bench, seed)
        earlier, later = trial.halves()
        tuner, bound = Tuner(earlier), foresight_bound(later)
        live, *others = (
            work(later, of) for of in (tuner.live(), tuner.rule(), tuner.fixed_price())
        )
        least = (later.scenario.service_level or 0) - 0.01
        are_late = ((of.in_time or 1) < least for of in (live, others[1]))
        rows.append((name, *(of.expected_saving / bound for of in (live, *others)), *are_late))
    print_header(
        f"{len(rows)} rosters drawn at random: mean shares of foresight_bound on later days",
        *("work", "live", "rule", "fixed price", "of its loss, won back"),
        *(
            "live behind it",
            "least lead, in points",
            "a point short of the service level: live, fixed price",
        ),
    )
    found = pd.DataFrame(rows, columns=["work", "live", "rule", "fixed", "live_late", "fixed_late"])
    for name, own in *found.groupby("work"), ("all", found):
        lead, means = own.live - own.fixed, own[["live", "rule", "fixed"]].mean()
        fair = lead[own.live_late | ~own.fixed_late]  # Missing the level is no way to win.
        print_row(
            name,
            *(f"{share:.1%}" for share in means),
            f"{lead.mean() / (1 - means.fixed):.0%}",
            f"{(fair < 0).sum()} of {len(fair)}",
            f"{100 * fair.min():+.1f}",
            f"{own.live_late.sum()}, {own.fixed_late.sum()}",
        )


def _timed(bench: Bench) -> None:
    print_header(
        "A timed plan of one day", "rosters", "plan below live", "least lead", "median lead"
    )
    leads = []
    for seed in _seeds(bench, 20):
        trial = _drawn_trial(bench, seed)[1]
        plan = planner.plan(trial.cases, trial.scenario, date=trial.days[-1], time_limit=2)
        live = plan.baselines.set_index("policy").loc["live", "expected_saving"]
        leads.append((plan.expected_saving - live) / max(abs(live), 1))
    print_row(
        len(leads),
        sum(of < -1e-9 for of in leads),
        f"{min(leads):+.1%}",
        f"{np.median(leads):+.1%}",
    )


def _limits(bench: Bench) -> None:
    print_header(
        "Where only a daily limit binds",
        *("limit", "live, of the daily plan", "minutes spent by noon", "arrivals by noon"),
    )
    for unit, amount in (("cases", 100), ("minutes", 700)):
        trial = _generated(_seeds(bench, 1)[0]).given(analysts=[], capacity={unit: amount})
        earlier, later = trial.halves()
        worked, days = work(later, Tuner(earlier).live()), trial.cases["date"].str[:10]
        daily = trial.scenario | {"deadline": None}
        planned = sum(
            planner.plan(trial.cases[days == day], daily).expected_saving
            for day in trial.days[trial.fitting_days :]
        )
        minutes, early = worked.reviews.minutes, worked.reviews.start % 86_400 < 43_200
        print_row(
            f"{amount} {unit}",
            f"{worked.expected_saving / planned:.1%}",
            f"{minutes[early].sum() / minutes.sum():.0%}",
            f"{(later.hour % 24 < 12).mean():.0%}",
        )


def _decision(bench: Bench) -> None:
    from sklearn.linear_model import LogisticRegression

    print_header(
        f"One decision, with {_WAITING:,} waiting",
        *("team", "call", "microseconds", "of LogisticRegression.predict_proba on one row"),
    )
    features = np.random.default_rng(0).normal(size=(200, 5))
    model = LogisticRegression().fit(features, features[:, 0] > 0)
    alike = _generated(seed := _seeds(bench, 1)[0], days=4).given(deadline={"minutes": 1440})
    for team, trial in ("eight alike", alike), ("twelve kinds", _with_skills(alike, seed)):
        calls = _decisions(trial)
        theirs, *ours = microseconds(partial(model.predict_proba, features[:1]), *calls.values())
        for name, taken in zip(calls, ours, strict=True):
            print_row(team, name, f"{taken:.0f}", f"{taken / theirs:.2f}")


def _decisions(trial: Trial) -> dict[str, Callable[[], object]]:
    """The case that arrives is worth less than all that wait, so all of them count against it."""
    earlier, later = trial.halves()
    live, scenario = Tuner(earlier).untuned_live(), later.scenario
    morning = (later.day == later.day[0]) & (later.hour % 24 < 12)
    waiting = later.arrivals(np.flatnonzero(morning & (later.gain > 1)))
    dispatcher = Dispatcher(later.timetable, live)
    queue = dispatcher.queue
    queue.advance(waiting[-1].time)
    for number in range(_WAITING):
        case = waiting[number % len(waiting)]._replace(id=str(number))
        queue.hold(Place(CHOSEN, -live.priority(case), case))
    slight = later.case[morning & (later.gain > 0) & (later.gain < 1)][-1]
    raw = trial.cases.iloc[slight].to_dict()
    reader, arrivals = CaseReader(scenario, {}), LoneArrivals(later.timetable)

    def answer() -> object:
        case = arrivals.of(raw["case_id"], reader.read(raw, ARRIVAL), partial(reader.read, raw))
        assert case is not None and case.gain > 0
        return dispatcher.answer(case)

    return {
        "from a raw case to its answer": answer,
        "a free analyst's choice": partial(live.takes, next(iter(queue.on_duty)), queue, 0),
    }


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


def _events(bench: Bench) -> None:
    """The short cut above needs like analysts, no limits, and first come, first served."""
    print_header(
        "Other queues, event by event: 100,000 arrivals of stream",
        *("team", "policy", "held", "CPU seconds for each million arrivals", "to tune"),
    )
    alike = _generated(seed := _seeds(bench, 1)[0], days=40)
    for team, trial in ("eight alike", alike), ("twelve kinds", _with_skills(alike, seed)):
        earlier, later = trial.halves()
        for name in "threshold", "rule", "live":
            start = time.process_time()
            policy = getattr(Tuner(earlier), name)()
            tuned = time.process_time()
            held = work(later.take(np.arange(len(later))), policy).held.mean()
            seconds = (time.process_time() - tuned) * 1e6 / len(later)
            print_row(team, name, f"{held:.0%}", f"{seconds:.1f}", f"{tuned - start:.1f}")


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
    trial = _generated(_seeds(bench, 1)[0], days=30)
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
