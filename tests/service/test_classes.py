import pytest

from planner import InputError
from tests.service.support import DAILY, LIVE, case

CLASSES = {
    "stolen": {"probability": "p_stolen", "miss": "amount"},
    "friendly": {"probability": "0.5 - p_stolen", "miss": "amount", "effectiveness": 0},
}


@pytest.mark.parametrize("scenario", [DAILY, LIVE])
def test_only_a_class_that_a_review_can_stop_is_worth_one(start, scenario):
    service = start(scenario | {"probability": None, "costs": {"review": 1}, "classes": CLASSES})
    answers = service.intake([case(1, p_stolen=0.4), case(2, p_stolen=0)])
    assert [each.action for each in answers] == ["review", "pass"]
    assert service.next("ana").probability == pytest.approx(0.5)
    service.outcome("c1", "ana", "positive")
    assert service.history()["label"].tolist() == ["", ""]
    with pytest.raises(InputError, match="names no class"):
        service.label([{"case_id": "c1", "label": 1}], "lead")
    service.label([{"case_id": "c1", "label": "Stolen"}, {"case_id": "c2", "label": 0}], "lead")
    assert service.history()["label"].tolist() == ["stolen", "0"]
