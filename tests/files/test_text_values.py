from pathlib import Path

import pandas as pd
import pytest

import planner
from planner.core.errors import InputError
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario


def ruled(where):
    return load_scenario({"rules": [{"where": where, "review": "all"}]})


@pytest.mark.parametrize("name", ["code-page", "cut-character"])
def test_text_that_the_code_page_hides_stops(fault, name):
    fault(name)
    with pytest.raises(InputError, match=r"input\.encoding"):
        planner.plan("cases.csv", "scenario.yaml")


def test_the_named_encoding_finds_the_case(fault):
    fault("code-page")
    plan = planner.plan("cases.csv", "scenario.yaml", overrides={"input.encoding": "cp1251"})
    assert plan.queue["case_id"].tolist() == ["a"]


def test_the_encoding_reaches_the_roster(fault):
    fault("roster-code-page")
    queue = planner.plan("cases.csv", "scenario.yaml").queue
    assert queue[["case_id", "analyst"]].to_numpy().tolist() == [["b", "смена"]]


def test_one_word_that_is_found_vouches_only_for_its_own_alphabet(tmp_path):
    file = Path(tmp_path, "cases.csv")
    file.write_bytes("case_id,score,city\na,1,Zürich\nb,1,Łódź\n".encode("cp1250"))
    assert len(load_cases(file, ruled("city in ['ZÜRICH', 'Genève']")).data) == 2
    with pytest.raises(InputError, match="'Łódź'"):
        load_cases(file, ruled("city in ['Zürich', 'Łódź']"))


def test_a_misspelt_value_is_named(fault):
    fault("misspelt-value")
    (warning,) = load_cases("cases.csv", load_scenario("scenario.yaml")).data.warnings
    assert "'cryto'" in warning
    assert "Did you mean 'crypto'?" in warning


@pytest.mark.parametrize(
    ("sought", "held", "warns"),
    [
        (["wrie"], "Wire", True),
        (["crypto"], "krypto", True),
        (["transferr"], "transfer", True),
        (["gift card"], "gift_card", True),
        (["c1"], "c2", False),
        (["US"], "UK", False),
        (["wire"], "card", False),
        (["mail"], "rail", False),
        (["branch 12"], "branch 1", False),
        (["tier_a"], "tier_b", False),
        (["inactive"], "active", False),
        (["card", "cards"], "card", False),
        (["CRYPTO"], "crypto", False),
    ],
)
def test_only_a_slip_is_warned_of(sought, held, warns):
    frame = pd.DataFrame({"case_id": ["a"], "score": 1, "x": held})
    assert bool(load_cases(frame, ruled(f"x in {sought}")).data.warnings) == warns


@pytest.mark.parametrize(
    ("sought", "held", "meant"),
    [
        ("0742", "742", "742"),
        ("742", "0742", "0742"),
        ("true", "1", "1"),
        ("no", "FALSE", "FALSE"),
        ("742", "7420", None),
        ("true", "0", None),
    ],
)
def test_a_value_that_was_saved_in_another_form_is_named(sought, held, meant):
    cases = pd.DataFrame({"case_id": ["a"], "score": 1, "code": held})
    warnings = load_cases(cases, ruled(f"code == '{sought}'")).data.warnings
    assert [text.split("Did you mean ")[1] for text in warnings] == [f"'{meant}'?"] * bool(meant)
