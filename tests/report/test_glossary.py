import planner
from planner.cli.terminal import rendered
from planner.report.glossary import glossary
from planner.report.page import Note, Table
from tests.report.commands import HISTORY, SCENARIO


def test_a_page_defines_only_the_whole_words_that_it_uses():
    blocks = [Table("Rates", ["Recall"], [["the tuned threshold"]]), Note("A false alarm.")]
    assert list(dict(glossary("3 alerts.", blocks).items)) == ["Alert", "Recall", "Tuned threshold"]


def test_the_terminal_defines_what_nobody_could_guess_and_the_report_all(tmp_path):
    result = planner.thresholds(HISTORY, SCENARIO)
    brief, whole = (rendered(result.page, None, details=each) for each in (False, True))
    result.save(tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "flagged cases that are positive" in brief and "ranks as riskier" not in brief
    assert "ranks as riskier" in whole and "ranks as riskier" in report
