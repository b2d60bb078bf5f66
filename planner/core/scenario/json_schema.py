"""The JSON Schema for editors: `python -m planner.core.scenario.json_schema` rewrites it."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from planner.core.scenario.scenario import Scenario

FILE = Path(__file__).parents[2] / "scenario.schema.json"


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    """The model's schema, widened by what only a file may say."""
    schema = Scenario.model_json_schema(schema_generator=_ForEditors)
    keys, sections = schema["properties"], schema["$defs"]
    keys["extends"] = {"type": "string", "description": "The scenario file that this one changes."}
    for name in ("analysts", "rules"):
        item = keys[name]["items"]
        keys[name] |= {"type": ["array", "object"], "additionalProperties": _or_null(item)}
    keys["analysts"]["type"].append("string")
    sections["Sweep"]["type"] = ["object", "array", "string"]
    for section in (schema, *sections.values()):
        # With extends, any key may be inherited, and any may be removed by null.
        section.pop("required", None)
        section["properties"] = {k: _or_null(v) for k, v in section["properties"].items()}
    keys["assumptions"]["additionalProperties"]["anyOf"].append({"type": "null"})
    return {"$schema": _ForEditors.schema_dialect, **schema}


def _or_null(value: dict[str, Any]) -> dict[str, Any]:
    about = {key: value[key] for key in ("description", "default") if value.get(key) is not None}
    rest = {key: part for key, part in value.items() if key not in ("description", "default")}
    choices = [choice for choice in rest.get("anyOf", [rest]) if choice != {"type": "null"}]
    return {**about, "anyOf": [*choices, {"type": "null"}]}


if __name__ == "__main__":
    FILE.write_text(json.dumps(json_schema(), indent=1) + "\n", encoding="utf-8")
