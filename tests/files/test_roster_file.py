import pandas as pd
import pytest

from planner.core.errors import InputError
from planner.core.scenario import WEEKDAYS, Analyst
from planner.files.scenario_file import load_scenario


@pytest.fixture
def roster(tmp_path):
    def load(text, overrides=None):
        (tmp_path / "team.csv").write_text(text, encoding="utf-8")
        data = {"handling_minutes": 5, "analysts": tmp_path / "team.csv"}
        return load_scenario(data, overrides).analysts

    return load


def test_a_spreadsheet_export(roster):
    analysts = roster(
        "Week 2\n\n"
        "Analyst;Count;Minutes;Catch Rate;Daily cost;Handles;Notes\n"
        "007;2;420,5;0,95;€320;amount > 5;new\n"
        "NO;;;0.9 if vip else 80%;;TRUE;\n"
    )
    assert analysts == (
        Analyst(
            name="007",
            count=2,
            minutes=420.5,
            catch_rate=0.95,
            daily_cost=320,
            handles="amount > 5",
        ),
        Analyst(name="NO", catch_rate="0.9 if vip else 80%", handles=True),
    )


def test_a_workbook_given_by_set(tmp_path):
    frame = pd.DataFrame({"name": ["a"], "cases": [3], "days_off": [pd.Timestamp("2027-01-11")]})
    frame.to_excel(tmp_path / "team.xlsx", index=False)
    scenario = load_scenario({"analysts": [{"name": "b"}]}, {"analysts": tmp_path / "team.xlsx"})
    assert scenario.analysts == (Analyst(name="a", cases=3, days_off=["2027-01-11"]),)


def test_limits_by_weekday(roster):
    usual, part_time, in_one_cell = roster(
        'name,cases,Cases Fri,monday_cases\na,9,4,\nb,,,2\nc,"sat-mon: 6, wed: 1",,\n'
    )
    assert usual.cases == dict.fromkeys(WEEKDAYS, 9) | {"fri": 4}
    assert part_time.cases == {"mon": 2}
    assert in_one_cell.cases == {"sat": 6, "sun": 6, "mon": 6, "wed": 1}


@pytest.mark.parametrize(
    "cell",
    [
        "2027-01-11; 2027-01-12",
        "2027-01-11 2027-01-12",
        "[2027-01-11, 2027-01-12]",
        "2027-01-11 to 2027-01-12",
        "Jan 11, 2027, Jan 12, 2027",
        "11/01/2027 - 12/01/2027",
    ],
)
def test_days_off(roster, cell):
    first, second = roster(f'name,days off\na,"{cell}"\nb,\n', {"input.date_order": "day_first"})
    assert list(map(str, first.days_off)) == ["2027-01-11", "2027-01-12"]
    assert second.days_off == ()


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("name,minuts\na,1\n", "Did you mean 'minutes'"),
        ("cases,speed\n1,1\n", "needs a column 'name'"),
        ("name,cases\n", "has 0 rows"),
        ("name,cases\na,1\n,2\n", "row 3.*not a name"),
        ("name,cases\na,1\nb,-2\n", "row 3: analysts.b.cases.*0 or more"),
        ("name,cases\na,many\n", "row 2: analysts.a.cases is 'many'"),
        ("name,cases\na,1\na,2\n", "2 analysts have this name"),
        ("name,days_off\na,soon\n", "row 2.*not a date"),
        ("name,days_off\na,03/04/2027\n", "input.date_order"),
        ("name,days_off\na,2027-01-12 to 2027-01-11\n", "row 2.*forward"),
    ],
)
def test_refusals_say_where(roster, text, advice):
    with pytest.raises(InputError, match=advice):
        roster(text)


def test_a_row_of_totals_is_no_analyst(roster):
    team = "name,minutes\nAnn,400\nBo,300\n"
    assert roster(team + "Total,700\n") == roster(team)
    with pytest.raises(InputError, match="row 4, column 'name': 'Total' is not an analyst"):
        roster(team + "Total,900\n")


def test_a_roster_can_be_a_dataframe():
    team = pd.DataFrame({"Name": ["Ann", "Bo"], "Cases": [3, None]})
    for scenario in load_scenario({"analysts": team}), load_scenario(None, {"analysts": team}):
        assert [(each.name, each.cases) for each in scenario.analysts] == [("Ann", 3), ("Bo", None)]
