import hashlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from planner import examples
from planner.core.errors import InputError
from planner.files.scenario_file import (
    MAX_BYTES,
    MAX_EXTENDS,
    load_scenario,
    parse_overrides,
    scenario_digests,
)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="s.yaml", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def test_values_mean_what_their_author_meant():
    scenario = load_scenario(
        write(
            "currency: NO\n"
            "costs: {miss: 1e3, effectiveness: 5%}\n"
            "auto_block: no\n"
            "assumptions: {on: {value: 010, causal: yes, source: 1.10}}\n"
            "analysts: [{name: 8:30}, {name: 007}, {name: 'null'}]\n"
            "rules: [{review: None}]\n"
            "sensitivity: {costs.miss: 10:40:5}\n"
        )
    )
    assert (scenario.name, scenario.currency, scenario.auto_block) == ("s", "NO", None)
    assert (scenario.costs.miss.constant, scenario.costs.effectiveness.constant) == (1000, 0.05)
    assumption = scenario.assumptions["on"]
    assert (assumption.value, assumption.causal, assumption.source) == (10, True, "1.10")
    assert [analyst.name for analyst in scenario.analysts] == ["8:30", "007", "null"]
    assert scenario.rules[0].review == "none"
    assert scenario.sensitivity["costs.miss"].high == 40


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_editors_file(encoding):
    text = "currency: €\r\nanalysts:\r\n\t- name: a\r\n\t\tcases: 3\r\n"
    scenario = load_scenario(write(text, encoding=encoding))
    assert (scenario.currency, scenario.analysts[0].cases) == ("€", 3)


def test_aliases_and_merge_keys():
    text = "analysts:\n- &a {name: a, cases: 3, speed: 2}\n- {<<: *a, name: b, speed: 1}\n"
    second = load_scenario(write(text)).analysts[1]
    assert (second.name, second.cases, second.speed) == ("b", 3, 1)


def test_every_problem_is_listed_with_its_line():
    text = "cost: 1\nanalysts:\n- name: a\n  sped: 2\n- cases: 2\nrules:\n- where: a = 1\n"
    with pytest.raises(InputError) as error:
        load_scenario(write(text))
    assert sorted(problem.split(" is ")[0] for problem in error.value.problems) == [
        "s.yaml, line 1: cost",
        "s.yaml, line 4: analysts.a.sped",
        "s.yaml, line 5: analysts.#2.name",
        "s.yaml, line 7: rules.rule 1.where",
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("deadline: 60", "The keys here are minutes, service_level."),
        ("analysts: [{name: a, escalates: senior}]", "The keys here are to, share, minutes."),
        ("analysts: [{name: a, escalates: {too: senior}}]", "Did you mean 'to'?"),
    ],
)
def test_a_section_written_wrongly_is_told_its_keys(text, advice):
    with pytest.raises(InputError) as error:
        load_scenario(write(text))
    assert advice in str(error.value)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("costs:\n  miss: 1\n  miss: 2\n", r"line 3: 'miss' is repeated \(see s.yaml, line 2"),
        ("costs: {miss: 1,000}", "without a separator"),
        ("costs: {miss:5}", "space after each colon"),
        ("costs:\n  miss: `Claim Amount`\n", "line 2.*double quotes"),
        ("costs:\n  miss: 1\n\treview: 2\n", "line 3.*Indent with spaces"),
        ("name: !!python/object/apply:os.getcwd []", "tag"),
        ("name: &a [*a]", "needs a whole &a"),
        ("name: a\n---\nname: b\n", "second document"),
        ("[a]: 1", "plain word"),
        ("name: \0", "characters"),
        ("# nothing\n", "is empty"),
        ("case_id,score\n", "not a scenario"),
        ("analysts: [{name: a}, {name: a}]", "2 analysts have this name"),
        ("extends: s.yaml", "circle"),
        ("extends: [a, b]", "one scenario file"),
        ("\nextends: gone.yaml", "line 2: extends: gone.yaml cannot be read"),
        pytest.param(BOMB, "with aliases", id="alias bomb"),
        pytest.param("a: " + "[" * 100_000, "nest", id="very deep"),
        pytest.param("a: " + "[" * 21 + "]" * 21, "nested more than 20", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "over 1 MB", id="large"),
    ],
)
def test_refusals_say_what_to_do(text, advice):
    with pytest.raises(InputError, match=advice):
        load_scenario(write(text))


def test_extends():
    write("name,cases\nsenior,5\njunior,9\n", "common/team.csv")
    write(
        "name: base\n"
        "assumptions: {fee: {value: 1, owner: finance}}\n"
        "costs: {miss: amount + fee, review: 2, false_alarm: 3}\n"
        "analysts: team.csv\n"
        "rules: [{review: all}, {name: cap, at_most: 3}]\n",
        "common/base.yaml",
    )
    child = write(
        "extends: common/base.yaml\n"
        "assumptions: {fee: 7}\n"
        "costs: {review: 4, false_alarm: null}\n"
        "analysts: [{name: junior, speed: 2}, {name: temp}]\n"
        "rules: [{at_least: 1}]\n"
    )
    scenario = load_scenario(child)
    assert scenario == load_scenario(
        {
            "name": "s",
            "assumptions": {"fee": {"value": 7, "source": "overridden"}},
            "costs": {"miss": "amount + fee", "review": 4},
            "analysts": [
                {"name": "senior", "cases": 5},
                {"name": "junior", "cases": 9, "speed": 2},
                {"name": "temp"},
            ],
            "rules": [{"review": "all"}, {"name": "cap", "at_most": 3}, {"at_least": 1}],
        }
    )
    assert scenario.locate("costs.miss") == "costs.miss (common/base.yaml, line 3)"
    assert scenario_digests(scenario.override({"costs.review": 1})) == {
        name: hashlib.sha256(Path(name).read_bytes()).hexdigest()
        for name in ("s.yaml", "common/base.yaml", "common/team.csv")
    }
    fewer = load_scenario({"extends": child, "analysts": {"senior": None}, "rules": None})
    assert ([analyst.name for analyst in fewer.analysts], fewer.rules) == (["junior", "temp"], ())


def test_extends_has_a_depth_limit():
    write("currency: EUR", "0.yaml")
    for depth in range(1, MAX_EXTENDS + 2):
        write(f"extends: {depth - 1}.yaml", f"{depth}.yaml")
    assert load_scenario(f"{MAX_EXTENDS}.yaml").currency == "EUR"
    with pytest.raises(InputError, match="files deep"):
        load_scenario(f"{MAX_EXTENDS + 1}.yaml")


def test_set_needs_no_file_and_applies_before_the_checks():
    assignments = [
        "costs.miss=400",
        "rules.staff={where: staff, review: none}",
        "rules.staff.where='a' == segment",
        "thresholds=[0.1, 20%]",
        "input.decimal=,",
        "currency='null'",
    ]
    scenario = load_scenario(None, parse_overrides(assignments))
    assert (scenario.costs.miss.constant, scenario.thresholds) == (400, (0.1, 0.2))
    assert (scenario.rules[0].where.text, scenario.currency) == ("'a' == segment", "null")
    assert scenario.locate("costs.miss") == "costs.miss (`overrides`)"
    assert scenario_digests(scenario) == {}
    mended = load_scenario(write("costs: {miss: -1}"), parse_overrides(["costs.miss=null"]))
    assert mended.costs.miss is None


@pytest.mark.parametrize("assignment", ["costs.miss", "costs.miss=", "=3", "thresholds=[1"])
def test_a_malformed_set_is_refused(assignment):
    with pytest.raises(InputError, match="overrides"):
        parse_overrides([assignment])


EXAMPLE = (examples.SCENARIOS / "insurance_claims.yaml").read_text(encoding="utf-8")
INSERTS = st.sampled_from([*":-,[]{}&*!|>'\"%`#?\t\n ", "&a ", "*a", "<<: ", "null", "\n---\n"])


@pytest.mark.slow
@settings(
    derandomize=True,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.integers(0, len(EXAMPLE)), st.integers(0, 30), INSERTS), max_size=4))
def test_any_damaged_file_is_a_scenario_or_bad_input(edits):
    text = EXAMPLE
    for start, removed, inserted in edits:
        text = text[:start] + inserted + text[start + removed :]
    try:
        scenario = load_scenario(write(text))
    except InputError as error:
        assert all("s.yaml" in problem for problem in error.problems)
    else:
        assert load_scenario(scenario.resolved()) == scenario


def test_a_repeated_key_and_a_bad_roster_hide_no_other_problem():
    write("name,minuts\nAnn,5\n", "team.csv")
    text = "name: a\nname: b\nanalysts: team.csv\ncapacity: {minutes: 9}\nthreshold: 1\n"
    with pytest.raises(InputError) as raised:
        load_scenario(write(text), {"analysts.Ann.count": 2})
    repeated, roster, misspelt = raised.value.problems
    assert "line 2: 'name' is repeated" in repeated
    assert "team.csv: column 'minuts'" in roster
    assert "line 5: threshold is not a known key" in misspelt


def test_spaces_pasted_from_a_web_page():
    scenario = load_scenario(write("name:\xa0a\xa0b\ncapacity:\n\xa0\xa0cases:\xa07\n"))
    assert (scenario.name, scenario.capacity.cases) == ("a\xa0b", 7)


@pytest.mark.parametrize("value", [10**5000, "\ud800"], ids=["5,001 digits", "half a character"])
def test_a_value_that_cannot_be_printed_is_bad_input(value):
    with pytest.raises(InputError):
        load_scenario({"analysts": [{"name": value}]})
    with pytest.raises(InputError):
        load_scenario(None, {"currency": value})


def test_a_flood_of_repeated_keys_is_cut_short():
    with pytest.raises(InputError, match="too many problems") as raised:
        load_scenario(write("name: a\n" * 5000))
    assert len(raised.value.problems) == 101


def test_a_decomposed_accent_in_an_assumption():
    scenario = load_scenario(
        {"assumptions": {"pe\u0301age": 1, "fe\u0301e": 2}, "costs": {"miss": "péage"}}
    )
    assert list(scenario.assumptions) == ["péage", "fée"]
