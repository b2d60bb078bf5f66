"""Values that go round the file reader come out as they would through it."""

import random

import numpy as np
import pandas as pd
import pytest

import planner
from planner.files.case_file import load_cases
from planner.service.reading import Reader
from planner.service.records import Case
from tests.service.support import LIVE, MONDAY_AT_NINE

NOW = int(MONDAY_AT_NINE)
VALUES = {
    "case_id": ["a1", "007", "TX-1", 7, " a1", "1.2E+15", "total", "", "#REF!"],
    "score": [0.5, 1, 0.25, "0.5", "50%", None, True],
    "amount": [10, 2.5, 1e9, "1,234.50", "$5", None, 10**30],
    "channel": ["web", "in store", "NULL", " web", "é", "e\u0301", "", 3, "#N/A"],
    "owner": ["k1", "12", "0012", "NULL", "unknown", 12, None, "4e+15"],
    "vip": [True, False, True, "yes", 0, None],
    "date": [
        *("2027-01-11T03:00:00Z", "2026-11-01T01:30:00", "2027-01-10T08:00:00.75+05:30"),
        *("2026-03-08T02:30:00", "2027-02-30T00:00:00", "2027-01-10", "2030-01-01T00:00:00", None),
    ],
}


@pytest.mark.slow
def test_plain_rows_and_stored_cases_read_as_a_file_would():
    rules = [{"where": "channel == 'web' and vip", "review": "all"}]
    more = {"rules": rules, "bundle": {"by": "owner"}, "timezone": "America/New_York"}
    reader, choose, plain_rows = Reader(planner.load_scenario(LIVE | more)), random.Random(0), 0
    for name, values in VALUES.items():
        for value in values:
            row = {key: choose.choice(usual[:3]) for key, usual in VALUES.items()} | {name: value}
            plain = reader.plain([row], NOW)
            try:
                (read,), theirs = reader.received([row], NOW)
            except planner.InputError:
                assert plain is None, row
                continue
            assert plain in (None, [read]), row
            plain_rows += plain is not None
            ours = reader.cases([Case(*read, day=0, version=1)])
            assert ours.ids.equals(theirs.ids) and ours.score == theirs.score, row
            for column, expected in theirs.columns.items():
                np.testing.assert_equal(list(ours.columns[column]), list(expected), str(row))
    assert plain_rows > 20


def test_a_plain_batch_is_one_that_the_reader_takes_as_it_is():
    reader, choose, plain_batches = Reader(planner.load_scenario(LIVE)), random.Random(1), 0
    values = {name: usual[:2] for name, usual in VALUES.items()} | {
        "date": VALUES["date"][:3:2] * 5 + VALUES["date"][1:2],
        "case_id": ["a1", "A1", "007", "7", "TX-1", "1e5", "4000000000000000"],
        "currency": ["EUR"] * 5 + ["USD"],
        "Amount": [None] * 20 + [1],
        "note": [None, "", 5, "1,5", {"a": [1]}],
    }
    for _ in range(60):
        drawn = ({name: choose.choice(of) for name, of in values.items()} for _ in range(3))
        rows = [{name: cell for name, cell in row.items() if cell is not None} for row in drawn]
        if plain := reader.plain(rows, NOW):
            assert plain == reader.received(rows, NOW)[0]
            plain_batches += 1
    assert 10 < plain_batches < 50


def test_a_number_keeps_the_meaning_that_its_file_gave_it(start):
    service = start(LIVE | {"columns": {"id": "Order", "date": "day", "time": "at"}})
    text = "Order;day;at;score;Amount\n01;11.01.2027;08:30;0,5;1.234\n02;11.01.2027;08:45;0,5;9,5"
    service.change_scenario(
        service.scenario().override({"input.date_order": "day_first"}), "a", "b"
    )
    service.intake(service.read_upload("export.csv", text.encode()))
    service.intake([{"order": "03", "score": 0.5, "amount": 1.234}])
    read = load_cases(service.history(), service.scenario()).data
    assert read.own_cells["Amount"].tolist() == [1234, 9.5, 1.234]
    assert pd.DatetimeIndex(read.times).strftime("%H:%M").tolist() == ["08:30", "08:45", "09:00"]
    assert start().next("ana").case_id == "01"


@pytest.mark.parametrize("zone, hours", [("UTC", 15), ("Europe/Paris", 14), ("Europe/Paris", 15)])
def test_a_batch_with_no_dates_is_taken_at_midnight(start, clock, zone, hours):
    service = start(LIVE | {"timezone": zone})
    clock.wait(minutes=60 * hours)
    service.intake([{"case_id": f"c{n}", "score": 0.5, "amount": 100} for n in (1, 2)])
    assert service.case("c2").arrived.timestamp() == clock.now


def test_long_keys_beside_a_blank_keep_their_digits(start):
    service, cards = start(LIVE | {"bundle": {"by": "card"}}), [2**60 + 1, 2**60 + 2, None]
    for number, card in enumerate(cards):
        service.intake([{"case_id": f"c{number}", "score": 0.5, "amount": 100, "card": card}])
    assert service.history()["card"].tolist() == cards
    restarted = start()
    assert (restarted.next("ana").case_id, restarted.next("bo").case_id) == ("c0", "c1")
