import pytest

from planner.core.errors import InputError
from planner.files.scenario_file import load_scenario, parse_overrides


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "s.yaml").write_text(text, encoding="utf-8", newline="")
        return load_scenario(tmp_path / "s.yaml")

    return from_text


def rule(where):
    return f"rules:\n- review: all\n  where: {where}\n"


def test_a_dropped_negation_stops(fault):
    fault("yaml-negation")
    with pytest.raises(InputError, match=r"line 4: .*not staff"):
        load_scenario("scenario.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rule("!staff"), "not staff"),
        (rule("!staff and vip"), "not staff and vip"),
        (rule("! (a or b)"), r"not \(a or b\)"),
        ("name: ! urgent", "tag"),
        (rule("&vip"), "anchor"),
        (rule("&vip amount > 5"), "anchor"),
        (rule("ref == 'é #1'"), "comment"),
        (rule("a > 1 and `Order #` > 5").replace("\n", "\r\n"), "comment"),
        (rule("#items > 3"), "comment"),
        ("assumptions:\n  fee:\n    value: 1\n    source: ticket #123", "comment"),
        (rule("\"unit == 'EU\\team'\""), "escape"),
        ("thresholds: [0,5]", "0,5 could be one number or two"),
        ("thresholds: [0,3, 0,5]", "0,3 could"),
        ("thresholds: [0,3,0,5]", "0,3 could"),
        ("thresholds: [1,5,2,5]", "1,5 could"),
        ("thresholds: [2,5%]", "2,5% could"),
        ("thresholds: [1,250.5]", "1,250.5 could"),
        ("thresholds: [1.250,5]", "1.250,5 could"),
        ("assumptions: {fee: {value: 1, range: [1,000]}}", "1,000 could"),
        ("sensitivity: {costs.miss: [0,5, 3]}", "0,5 could"),
        ("lookups: {rate: {JPY: 0,0067}}", "without a separator and 0.5 with a point"),
        ("capacity: {cases: 1,500}", "without a separator and 0.5 with a point"),
        ("costs:\n  miss: min(amount, 2,5)", "decimal point"),
        (rule("amount in [1,000, 2,000]"), "decimal point"),
    ],
)
def test_what_yaml_would_change_stops(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("thresholds: [0.3,0.5]", {"thresholds": [0.3, 0.5]}),
        ("thresholds: [1, 2]", {"thresholds": [1, 2]}),
        ("thresholds: [0,0.5,1]", {"thresholds": [0, 0.5, 1]}),
        ("thresholds: [300,500,700]", {"thresholds": [300, 500, 700]}),
        ("labels: {positive: [1,2]}", {"labels": {"positive": [1, 2]}}),
        ("sensitivity: {costs.miss: [0,40,5]}", {"sensitivity": {"costs.miss": "0:40:5"}}),
        (
            "assumptions: {fee: {value: 1, range: [0,5]}}",
            {"assumptions": {"fee": {"value": 1, "range": [0, 5]}}},
        ),
        ("costs:\n  miss: &spare 100 #it's dear", {"costs": {"miss": 100}}),
        ("currency: Ann's  # it's hers", {"currency": "Ann's"}),
        (rule("a == 'x' # or 'y'"), {"rules": [{"review": "all", "where": "a == 'x'"}]}),
        (rule("\"a == 'x #1'\""), {"rules": [{"review": "all", "where": "a == 'x #1'"}]}),
        (
            rule("&big a > 1") + "analysts: [{name: x, handles: *big}]",
            {
                "rules": [{"review": "all", "where": "a > 1"}],
                "analysts": [{"name": "x", "handles": "a > 1"}],
            },
        ),
    ],
)
def test_what_has_one_meaning_is_read(load, text, plain):
    assert load(text) == load_scenario({"name": "s", **plain})


def test_set_is_read_as_a_file_is():
    with pytest.raises(InputError, match="overrides\\['thresholds'\\]: 0,5 could"):
        parse_overrides(["thresholds=[0,5]"])
    assert parse_overrides(["assumptions.fee.range=[0,5]"]) == {"assumptions.fee.range": ["0", "5"]}
