"""The day's plan, against brute force, arithmetic on paper and a plain-Python checker."""

import highspy
import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks.generator import build
from tests.oracle import Oracle, assignment_of
from tests.random_days import MONDAY, random_day

SOLVERS = ["auto", "cbc", "highs"]
PLAIN = {"probability": "score", "costs": {"miss": "amount"}}


def cases_of(amount, score=1.0, **columns):
    ids = [f"c{number}" for number in range(len(amount))]
    return pd.DataFrame({"case_id": ids, "score": score, "amount": amount} | columns)


def timed(minutes):
    return PLAIN | {"handling_minutes": "effort", "capacity": {"minutes": minutes}}


@pytest.mark.parametrize("seed", range(80))
def test_a_random_day_gets_the_plan_that_brute_force_finds(seed):
    cases, scenario = random_day(seed)
    oracle = Oracle(cases, scenario)
    shortfall, saving = oracle.best()
    for solver in SOLVERS if seed % 4 == 0 else ["auto"]:
        result = planner.plan(cases, scenario, solver=solver)
        oracle.check(result)
        summary = result.summary
        assert summary["shortfall"] == shortfall
        assert summary["expected_saving"] == pytest.approx(saving, abs=1e-7)
        assert summary["saving_bound"] >= saving - 1e-7
        assert summary["status"] in (["short"] if shortfall else ["optimal", "within_gap"])
        assert ("overflow" in summary["reasons"]) == (shortfall > 0)


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_the_rows_changes_nothing(seed):
    cases, scenario = random_day(seed, size=24)
    cases = cases.assign(score=cases["score"].round(1), amount=cases["amount"].round(-2))
    first = planner.plan(cases, scenario)
    second = planner.plan(cases.sample(frac=1, random_state=seed), scenario)
    pd.testing.assert_frame_equal(first.queue, second.queue)
    assert first.summary["baselines"] == second.summary["baselines"]
    assert first.decisions["case_id"].tolist() == cases["case_id"].tolist()


@pytest.mark.parametrize("suffix", ["mps", "lp"])
@pytest.mark.parametrize("seed", range(12))
def test_an_exported_model_solves_to_the_same_plan_value(tmp_path, seed, suffix):
    cases, scenario = random_day(seed)
    result = planner.plan(cases, scenario, export=tmp_path / f"day.{suffix}")
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(tmp_path / f"day.{suffix}")) != highspy.HighsStatus.kError
    highs.solve()
    values = dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))
    key = pd.read_csv(tmp_path / f"day.{suffix}.key.csv").dropna(subset="case")
    oracle = Oracle(cases, scenario)
    assignment = {
        case: row.analyst
        for row in key.itertuples()
        if values[row.name] > 0.5
        for case in oracle.item_of[row.case]
    }
    assert oracle.fits(assignment)
    assert oracle.shortfall(assignment) == result.summary["shortfall"]
    assert oracle.total_saving(assignment) == pytest.approx(result.summary["expected_saving"])


class TestOutsideData:
    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("name", "miss", "review", "skill"),
        [
            ("chicago_food", 500, 20, "facility_type == 'Restaurant'"),
            ("insurance_claims", "amount", 1000, "severity != 'Major Damage'"),
            ("customs", "0.1 * amount", 20000, "amount < 1e6"),
            ("handbook_cards", "amount", 5, "amount < 100"),
        ],
    )
    def test_a_day_of_each_file(self, shared, name, miss, review, skill):
        file = shared / "data" / "cases" / f"{name}.csv.gz"
        cases = pd.read_csv(file, dtype={"case_id": str})
        day = cases["date"].value_counts().index[0]
        scenario = {
            "probability": "score",
            "costs": {"miss": miss, "review": review},
            "handling_minutes": "5 + 10 * score",
            "analysts": [
                {"name": "senior", "minutes": 45, "speed": 1.2},
                {"name": "junior", "count": 2, "cases": 3, "catch_rate": 0.8, "handles": skill},
            ],
        }
        result = planner.plan(file, scenario, date=day)
        Oracle(cases[cases["date"] == day], scenario).check(result)
        assert result.summary["reviews"] > 0

    @pytest.mark.parametrize("name", ["desk", "team", "ruled", "pool", "floor", "experts"])
    def test_each_workload_scaled_down(self, name):
        cases, scenario = build(name, seed=len(name), n=1000 if name == "experts" else 4000)
        result = planner.plan(cases, scenario, gap=0.005)
        Oracle(cases, scenario).check(result)
        assert result.summary["gap"] <= 0.005


class TestWorkedExamples:
    def test_ties_go_by_id_whatever_the_labels_and_the_row_order(self):
        scenario = PLAIN | {"capacity": {"cases": 2}}
        for labels in ([1, 1, 0, 0], [0, 0, 1, 1]):
            cases = cases_of([10] * 4, score=0.5, label=labels)
            for rows in (cases, cases[::-1]):
                assert set(assignment_of(planner.plan(rows, scenario))) == {"c0", "c1"}

    def test_a_blank_label_does_not_keep_a_case_out(self):
        cases = cases_of([10] * 3, score=[0.9, 0.8, 0.7], label=[None, 1, 0])
        result = planner.plan(cases, PLAIN | {"capacity": {"cases": 2}})
        assert set(assignment_of(result)) == {"c0", "c1"}

    def test_a_review_costs_0_8_against_2(self):
        scenario = {"probability": "score", "costs": {"miss": 10, "false_alarm": 1}}
        summary = planner.plan(cases_of([0], score=0.2), scenario).summary
        assert summary["reviews"] == 1
        assert (summary["expected_cost"], summary["cost_of_passing"]) == pytest.approx((0.8, 2))

    def test_every_cost_zero_gives_no_reviews_and_a_warning(self):
        summary = planner.plan(cases_of([0, 0]), PLAIN).summary
        assert (summary["reviews"], summary["gap"], summary["status"]) == (0, 0, "optimal")
        assert "all plans tie" in summary["warnings"][0]

    @pytest.mark.parametrize("solver", SOLVERS)
    def test_ids_are_written_back_as_typed(self, tmp_path, solver):
        file = tmp_path / "cases.csv"
        file.write_text("case_id,score,amount\nA-1,1,4\nA_1,1,1\n007,1,2\n7,1,3\n")
        result = planner.plan(file, PLAIN | {"capacity": {"cases": 2}}, solver=solver)
        result.save(tmp_path / "run", report=False)
        lines = (tmp_path / "run" / "decisions.csv").read_text().splitlines()[1:]
        written = [",".join(line.split(",")[:2]) for line in lines]
        assert written == ["A-1,review", "A_1,pass", "007,pass", "7,review"]

    @pytest.mark.parametrize("solver", SOLVERS)
    @pytest.mark.parametrize(
        ("effort", "minutes", "reviews"), [([30.0000004] * 2, 60, 1), ([0.1, 0.2], 0.3, 2)]
    )
    def test_a_limit_forgives_rounding_and_no_more(self, solver, effort, minutes, reviews):
        summary = planner.plan(
            cases_of([5, 5], effort=effort), timed(minutes), solver=solver
        ).summary
        assert summary["reviews"] == reviews
        assert {rival["reviews"] for rival in summary["baselines"].values()} == {reviews}

    @pytest.mark.parametrize("scale", [1, 1e-12, 1e6])
    def test_one_huge_case_does_not_use_up_the_gap(self, scale):
        savings = scale * np.array([1e7, 101, 90, 86, 15, 11, 33, 11])
        result = planner.plan(cases_of(savings, effort=[51, 14, 9, 52, 6, 34, 9, 21]), timed(123))
        assert result.summary["expected_saving"] == pytest.approx(
            10_000_250 * scale, rel=1e-12, abs=0
        )
        # c5 and c7 save the same, and either fits.
        assert set(assignment_of(result)) - {"c5", "c7"} == {"c0", "c1", "c2", "c4", "c6"}

    @pytest.mark.parametrize("solver", SOLVERS)
    def test_a_solver_that_runs_out_of_time_says_so(self, solver):
        rng = np.random.default_rng(0)
        cases = cases_of(rng.uniform(50, 60, 600), effort=rng.uniform(20, 40, 600))
        analysts = [{"name": f"a{k}", "minutes": 100, "speed": 1 + k / 10} for k in range(8)]
        scenario = PLAIN | {"handling_minutes": "effort", "analysts": analysts}
        result = planner.plan(cases, scenario, gap=0, time_limit=0, solver=solver)
        Oracle(cases, scenario).check(result)
        summary = result.summary
        assert summary["status"] == "time_limit"
        assert summary["gap"] == pytest.approx(
            1 - summary["expected_saving"] / summary["saving_bound"]
        )
        assert summary["gap"] > 0
        assert all(rival["plan_gain"] >= 0 for rival in summary["baselines"].values())


class TestDecisions:
    @pytest.mark.parametrize(
        "scenario",
        [
            {"costs": {"miss": 10, "review": 8}},
            {"costs": {"miss": 10, "review": 99, "false_block": 40}, "auto_block": True},
        ],
    )
    def test_a_case_at_break_even_passes_though_rounding_favours_acting(self, scenario):
        result = planner.plan(cases_of([0], score=0.8), PLAIN | scenario)
        assert result.decisions["action"].tolist() == ["pass"]

    def test_each_case_gets_its_reason(self):
        rows = {
            "required": ("must", 0.5, 1),
            "worth_reviewing": ("card", 0.5, 900),
            "rule_cap": ("card", 0.5, 800),
            "fills_rule": ("floor", 0.5, 1),
            "excluded": ("staff", 0.5, 900),
            "no_analyst": ("wire", 0.5, 900),
            "cheaper_to_block": ("known", 0.99, 100),
            "not_worth_reviewing": ("floor", 0.5, 0),
            "no_room": ("other", 0.5, 50),
        }
        kind, score, amount = zip(*rows.values(), strict=True)
        scenario = {
            "probability": "score",
            "costs": {"miss": "amount", "review": 5, "false_block": 10},
            "auto_block": "kind == 'known'",
            "analysts": [{"name": "ana", "cases": 3, "handles": "kind != 'wire'"}],
            "rules": [
                {"where": "kind == 'must'", "review": "all"},
                {"where": "kind == 'card'", "at_most": 1},
                {"where": "kind == 'floor'", "at_least": 1},
                {"where": "kind == 'staff'", "review": "none"},
            ],
        }
        result = planner.plan(cases_of(amount, score, kind=kind), scenario)
        assert result.decisions["reason"].tolist() == list(rows)

    def test_required_cases_left_over_are_marked_and_the_rule_is_named(self):
        rules = [{"name": "large", "where": "amount > 100", "review": "all"}]
        scenario = PLAIN | {"capacity": {"cases": 1}, "rules": rules}
        result = planner.plan(cases_of([200, 300, 400, 50]), scenario)
        assert result.decisions["reason"].tolist() == [
            "overflow",
            "overflow",
            "required",
            "no_room",
        ]
        assert (result.summary["status"], result.summary["shortfall"]) == ("short", 2)
        assert result.limits.set_index("name")["shortfall"]["large"] == 2

    def test_the_queue_has_required_cases_first_and_then_the_most_saving_a_minute(self):
        cases = cases_of([100, 60, 1, 90], effort=[10, 2, 5, 6])
        scenario = timed(99) | {"rules": [{"where": "amount == 1", "review": "all"}]}
        queue = planner.plan(cases, scenario).queue
        assert queue["case_id"].tolist() == ["c2", "c1", "c3", "c0"]
        assert queue["position"].tolist() == [1, 2, 3, 4]

    def test_the_queue_keeps_each_column_of_the_case_but_its_label(self):
        cases = cases_of([5], minutes=1, case_minutes=2, done=3, label=1)
        queue = planner.plan(cases, PLAIN).queue
        kept = queue[["minutes", "case_minutes", "case_case_minutes", "case_done"]]
        assert kept.iloc[0].tolist() == [0, 1, 2, 3]
        assert "label" not in queue

    def test_no_output_column_can_take_the_place_of_the_ids(self):
        cases = cases_of([5, 6], date=MONDAY)
        scenario = PLAIN | {
            "capacity": {"cases": 1},
            "backlog": {"days": 1},
            "audit": {"share": 0.5},
        }
        result = planner.plan(cases, scenario)
        differences = planner.check(result.queue, scenario, cases=cases).differences
        written = {*result.decisions, *result.queue, *result.backlog, *differences}
        for name in map(str.title, written.difference(cases)):
            renamed = cases.rename(columns={"case_id": name})
            with pytest.raises(planner.InputError, match="Rename it"):
                planner.plan(renamed, PLAIN | {"columns": {"id": name}})

    def test_changing_the_callers_frame_afterwards_changes_no_table(self):
        cases = cases_of([10.0, 20.0], score=[0.5, 0.25])
        result = planner.plan(cases, PLAIN)
        cases.loc[0, ["case_id", "score", "amount"]] = "z", 0.0, 0.0
        assert result.decisions.loc[0, ["case_id", "probability"]].tolist() == ["c0", 0.5]
        assert result.queue.loc[0, ["expected_saving", "amount"]].tolist() == [5, 10]


class TestIdleTime:
    @pytest.mark.parametrize(
        ("ben", "others", "reason"),
        [
            ({"cases": 1}, {}, "full"),
            ({"minutes": 15}, {}, "nothing else fits"),
            ({"handles": "amount == 10"}, {}, "nothing else pays"),
            ({"review_cost": 99}, {}, "nothing else pays"),
            ({}, {"capacity": {"minutes": 25}}, "capacity minutes is reached"),
            ({}, {"rules": [{"name": "cap", "at_most": 2}]}, "cap is reached"),
            ({"days_off": [MONDAY]}, {}, "not on shift"),
        ],
    )
    def test_the_summary_says_why_an_analyst_stops(self, ben, others, reason):
        analysts = [{"name": "ana", "cases": 1}, {"name": "ben", "catch_rate": 0.9} | ben]
        scenario = PLAIN | {"handling_minutes": 10, "analysts": analysts} | others
        result = planner.plan(cases_of([10, 20, 30, 40]), scenario, date=MONDAY)
        assert result.analysts["stops_because"].tolist() == ["full", reason]

    def test_a_price_is_what_one_more_unit_saves(self):
        cases = cases_of([40, 30, 30, 10])
        limit = planner.plan(cases, PLAIN | {"capacity": {"cases": 2}}).summary["limits"][0]
        assert (limit["binding"], limit["price"]) == (True, pytest.approx(30))


class TestDays:
    CASES = cases_of([1, 2, 3], date=["2027-01-11", "2027-01-12", "2027-01-12"])

    def test_several_days_need_a_date(self):
        with pytest.raises(planner.InputError, match="from 2027-01-11 to 2027-01-12"):
            planner.plan(self.CASES, PLAIN)
        with pytest.raises(planner.InputError, match="no cases for 2027-01-13"):
            planner.plan(self.CASES, PLAIN, date="2027-01-13")

    def test_a_weekday_that_is_not_named_has_no_capacity(self):
        scenario = PLAIN | {"capacity": {"cases": {"mon": 5}}}
        summary = planner.plan(self.CASES, scenario, date="2027-01-12").summary
        assert (summary["cases"], summary["reviews"]) == (2, 0)
        assert summary["warnings"] == ["Nobody is on shift on this day."]

    @pytest.mark.parametrize(("absent", "reviews"), [("ana-1", 1), (["ana"], 0)])
    def test_absent_takes_a_person_or_a_role(self, absent, reviews):
        scenario = PLAIN | {"analysts": [{"name": "ana", "count": 2, "cases": 1}]}
        assert planner.plan(cases_of([1, 2]), scenario, absent=absent).summary["reviews"] == reviews

    @pytest.mark.parametrize("seed", range(12))
    def test_no_cases_is_an_empty_plan(self, tmp_path, seed):
        cases, scenario = random_day(seed)
        result = planner.plan(cases[:0], scenario, solver=SOLVERS[seed % 3])
        result.save(tmp_path / "run", report=seed == 0)
        assert (result.summary["status"], result.summary["expected_saving"]) == ("optimal", 0)
        assert len(pd.read_csv(tmp_path / "run" / "queue.csv")) == len(result.decisions) == 0

    def test_probabilities_are_never_assumed(self):
        with pytest.raises(planner.InputError, match=r"probability: score.*`history`"):
            planner.plan(cases_of([1]), {"costs": {"miss": 1}})
