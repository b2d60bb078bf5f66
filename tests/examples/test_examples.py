import gzip
import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

import planner
from planner import examples
from planner.core.scenario.json_schema import FILE, json_schema
from planner.examples.generate import contents

CASES = {
    "card_fraud.yaml": examples.CARD_CASES,
    "insurance_claims.yaml": examples.CLAIMS,
    "aml_alerts.yaml": examples.AML_ALERTS,
}


def test_the_shipped_data_is_what_the_generator_makes():
    for path, text in contents().items():
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            assert file.read().splitlines() == text.splitlines()


@pytest.mark.parametrize("name", CASES)
def test_each_scenario_keeps_its_rules_and_runs_out_of_capacity(name):
    summary = planner.plan(CASES[name], examples.SCENARIOS / name, gap=0.01).summary
    doubled = {
        f"analysts.{analyst.name}.count": 2 * len(analyst.names)
        for analyst in planner.load_scenario(examples.SCENARIOS / name).analysts
    }
    larger = planner.plan(CASES[name], examples.SCENARIOS / name, overrides=doubled, gap=0.01)
    assert summary["rules_met"]
    assert larger.summary["expected_saving"] > summary["saving_bound"] > 0


def test_the_shipped_json_schema_is_current():
    assert json.loads(FILE.read_text(encoding="utf-8")) == json_schema()


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_json_schema_accepts_the_examples(name):
    path = examples.SCENARIOS / name
    written = json.dumps(yaml.safe_load(path.read_text(encoding="utf-8")), default=str)
    jsonschema.validate(json.loads(written), json_schema())
    jsonschema.validate(planner.load_scenario(path).resolved(), json_schema())


@pytest.mark.parametrize(
    ("data", "valid"),
    [
        ({"extends": "a.yaml", "analysts": "team.csv", "costs": {"review": None}}, True),
        ({"rules": {"cap": None}, "assumptions": {"fee": 3, "old": None}}, True),
        ({"cost": {}}, False),
        ({"analysts": [{"name": "a", "speed": "fast"}]}, False),
        ({"rules": [{"review": "some"}]}, False),
    ],
)
def test_the_json_schema_knows_what_a_file_may_say(data, valid):
    assert jsonschema.Draft202012Validator(json_schema()).is_valid(data) == valid


def test_the_reference_names_every_key_and_its_examples_load(tmp_path):
    reference = (Path(__file__).parents[2] / "docs/reference/scenario.md").read_text(
        encoding="utf-8"
    )
    schema = json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert keys <= set(re.findall(r"\w+", reference))
    shutil.copy(examples.CARD_SCENARIO, tmp_path)
    (tmp_path / "team.csv").write_text(re.findall(r"```csv\n([^`]*)", reference)[0])
    blocks = re.findall(r"```yaml\n([^`]*)", reference)
    for text in [*blocks, "handling_minutes: 5\nanalysts: team.csv"]:
        (tmp_path / "example.yaml").write_text(text)
        assert planner.load_scenario(tmp_path / "example.yaml") != planner.Scenario(name="example")
