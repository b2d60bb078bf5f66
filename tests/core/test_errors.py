import pandas as pd
import pytest

import planner
from planner.core.errors import quoted


@pytest.mark.parametrize(
    "name", ['Ana\'s "big" ones', r"EU\UK", "over 1\u00a0000", "高\u3000額", "می\u200cشود"]
)
def test_a_warning_gives_a_name_as_it_was_typed(name):
    cases = [{"case_id": "a", "score": 0.5}, {"case_id": "b", "score": 0.5}]
    scenario = {"probability": "score", "costs": {"miss": 9}, "capacity": {"cases": 1}}
    result = planner.plan(
        pd.DataFrame(cases), scenario | {"rules": [{"name": name, "review": "all"}]}
    )
    assert any(f"'{name}'" in getattr(block, "text", "") for block in result.page.blocks)


def test_control_characters_are_still_spelt_out():
    assert quoted("a\x1b[2J\n\t\u202e") == r"'a\x1b[2J\n\t\u202e'"
