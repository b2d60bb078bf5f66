import datetime as dt

import pandas as pd
import pytest

from planner.core.errors import InputError
from planner.core.roster import roster_on
from planner.core.times import EPOCH
from planner.core.timetable import Timetable
from planner.files.scenario_file import load_scenario


def scenario(shift, **settings):
    analysts = [{"name": "ana", "shift": shift}]
    base = {"deadline": {"minutes": 60}, "handling_minutes": 5, "analysts": analysts}
    return load_scenario(base | settings)


def hours_worked(settings, date):
    """From the day's midnight in UTC."""
    day = (dt.date.fromisoformat(date) - EPOCH).days
    return [
        (s.start / 3600 - 24 * day, s.end / 3600 - 24 * day) for s in Timetable(settings).on(day)[0]
    ]


@pytest.mark.parametrize(
    ("shift", "expected"),
    [
        ("08:00-12:00, 13:00-17:30", [(8, 12), (13, 17.5)]),
        (["13:00-17:00", "8:00 - 12:00"], [(8, 12), (13, 17)]),
        ("9am to 5pm", [(9, 17)]),
        ("22:00-06:00", [(22, 30)]),
        ("22:00-02:00, 03:00-06:00", [(22, 26), (27, 30)]),
        ("20:00-23:30, 00:00-04:00", [(20, 23.5), (24, 28)]),
        ("16:00-00:00", [(16, 24)]),
        ("00:00-24:00", [(0, 24)]),
        ({"Monday": "22:00-06:00", "tue": "09:00-10:00"}, [(22, 30)]),
        ({"tue": "09:00-10:00"}, []),
        ({"mon": "off"}, []),
    ],
)
def test_a_monday_shift(shift, expected):
    settings = scenario(shift)
    assert hours_worked(settings, "2027-01-04") == expected
    assert load_scenario(settings.resolved()) == settings


@pytest.mark.parametrize(
    ("shift", "message"),
    [
        ("mornings", "no stretch of time"),
        ("08:00-08:00", "ends when it starts"),
        ("9:00-5:00", "two ways"),
        ("08:00-25:00", "no time of day"),
        ("08:00-13:00, 12:00-17:00", "overlap"),
        ({"sun": "22:00-06:00", "mon": "05:00-12:00"}, "sun runs into that of mon"),
    ],
)
def test_unclear_shifts_are_refused(shift, message):
    with pytest.raises(InputError, match=message):
        scenario(shift)


def test_a_night_shift_is_shorter_or_longer_when_the_clocks_change():
    night = scenario("22:00-06:00", timezone="Europe/London")
    assert hours_worked(night, "2027-03-27") == [(22, 29)]
    assert hours_worked(night, "2027-10-30") == [(21, 30)]


def test_without_a_deadline_a_shift_gives_the_day_its_minutes():
    daily = scenario("08:00-12:00, 13:00-15:00", deadline=None)
    assert roster_on(None, daily).total.minutes == 360


def test_one_weekday_can_be_set_alone():
    changed = scenario("08:00-16:00").override({"analysts.ana.shift.mon": "10:00-12:00"})
    assert hours_worked(changed, "2027-01-04") == [(10, 12)]
    assert hours_worked(changed, "2027-01-05") == [(8, 16)]


def test_a_roster_file_gives_shifts(tmp_path):
    rows = {"name": ["ana", "bo"], "shift": ["08:00-12:00, 13:00-17:00", "mon-tue: 22:00-06:00"]}
    pd.DataFrame(rows | {"shift_sun": ["off", ""]}).to_csv(tmp_path / "team.csv", index=False)
    ana, bo = scenario(None, analysts=str(tmp_path / "team.csv")).analysts
    assert (ana.shift["sat"], ana.shift["sun"]) == ("08:00-12:00, 13:00-17:00", "off")
    assert bo.shift == {"mon": "22:00-06:00", "tue": "22:00-06:00"}
