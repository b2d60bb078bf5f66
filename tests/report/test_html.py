import re
import subprocess
import sys

from plotly.graph_objects import Figure

from planner.core.scenario import Scenario
from planner.files.scenario_file import load_scenario
from planner.report.assumptions import assumptions
from planner.report.html import MOST_ROWS, report_html
from planner.report.page import Note, Page, Table
from planner.report.words import number
from tests.report.gallery import MARKUP, every_chart, gallery, result_of


def html_of(page, scenario=None):
    return report_html(page, [load_scenario(scenario)], {"cases": "ab" * 32})


def tables_of(scenario):
    [blocks] = assumptions([load_scenario(scenario)]).values()
    return {
        block.title: [dict(zip(block.headers, row, strict=True)) for row in block.rows]
        for block in blocks
        if isinstance(block, Table)
    }


def test_the_answer_comes_first_then_the_evidence_then_the_assumptions():
    page = Page("Title", "The answer.", [Note("A note.")], lambda: [Note("The evidence.")])
    html = html_of(page, {"costs": {"miss": "amount + 15"}})
    parts = ["The answer.", "A note.", "The evidence.", "amount + 15", "ab" * 32]
    places = [html.index(part) for part in parts]
    assert places == sorted(places)


def test_a_long_table_is_cut_and_says_so():
    rows = [[f"case-{number}."] for number in range(1500)]
    html = html_of(Page("Title", "Answer", [Table("Cases", ["Id"], rows)]))
    assert f"case-{MOST_ROWS - 1}." in html
    assert f"case-{MOST_ROWS}." not in html
    assert f"The first {MOST_ROWS} of 1,500 rows." in html


def test_a_report_without_charts_has_no_script():
    html = html_of(Page("Title", "Answer", []))
    assert "<script" not in html
    assert "script-src &#39;none&#39;" in html


def test_an_assumption_is_shown_unrounded_with_its_source():
    fee = {"value": 1234.567, "range": [10, 4000], "unit": "USD", "source": "contract"}
    fee |= {"owner": "finance", "effective": "2027-01-01", "causal": True}
    tables = tables_of({"costs": {"miss": "fee * b"}, "assumptions": {"fee": fee, "b": 0.00001}})
    assert [list(row.values()) for row in tables["Named assumptions"]] == [
        ["fee", "1,234.567", "10 to 4,000", "USD", "contract", "finance", "2027-01-01", "yes"],
        ["b", "1e-05", "-", "-", "not stated", "-", "-", "no"],
    ]


def test_the_team_and_the_rules_are_shown_with_their_zeros():
    analyst = {"name": "ana", "cases": {"mon": 60, "fri": 30}, "days_off": ["2027-01-11"]}
    tables = tables_of({"costs": {"miss": 1}, "analysts": [analyst], "rules": [{"at_most": 0}]})
    [ana] = tables["Analysts"]
    assert ana["Cases a day"].startswith("mon 60, ")
    assert ana["Days off"] == "2027-01-11"
    assert "Minutes a day" not in ana
    assert tables["Rules"] == [{"Name": "rule 1", "Covers": "every case", "At most": "0"}]


def test_each_compared_scenario_has_its_assumptions():
    page = Page("Title", "Answer", [])
    scenarios = [
        load_scenario({"name": name, "costs": {"miss": f"loss_{name}"}, "rules": [{"at_most": 9}]})
        for name in ("a", "b")
    ]
    scenarios.append(scenarios[1].override({"name": "c", "rules": None}))
    html = report_html(page, scenarios, {})
    first, second = html.split("The other scenarios")
    assert "loss_a" in first
    assert second.count("loss_b") == 1 and "Costs and settings, in b, c" in second
    assert "Rules of a do not apply in c." in second
    assert "At most" not in second


def test_the_report_is_saved_unless_declined_and_only_then_built(tmp_path):
    built = []
    result = result_of(Page("Title", "Answer", [], lambda: built.append("evidence") or []))
    result.save(tmp_path / "without", report=False)
    assert not built
    assert not (tmp_path / "without/report.html").exists()
    result.save(tmp_path / "with")
    assert "<h1>Answer</h1>" in (tmp_path / "with/report.html").read_text(encoding="utf-8")


def test_saving_never_loads_plotlys_figure_classes(tmp_path, pytestconfig):
    script = (
        "import sys; from gallery import gallery; gallery('a').save(sys.argv[1]); "
        "sys.exit('plotly.basedatatypes' in sys.modules)"
    )
    root = pytestconfig.rootpath / "tests" / "report"
    assert subprocess.run([sys.executable, "-c", script, tmp_path], cwd=root).returncode == 0


def test_the_caller_gets_every_chart_as_a_titled_figure():
    figures = gallery("text").figures
    assert list(figures) == [chart.name for chart in every_chart("text")]
    assert isinstance(figures["lines"], Figure)
    assert figures["lines"].layout.title.text == "lines text"


def test_a_notebook_shows_the_answer_as_text_and_names_the_charts():
    html = gallery(MARKUP)._repr_html_()
    assert "<script" not in html
    assert '<p class="answer">&lt;/script&gt;' in html
    assert '.figures["heat_map"]' in html


def test_a_table_is_drawn_with_one_precision_for_like_figures():
    rows = [("a", number(436.81), number(34_000), number(0.5)), ("b", *map(number, (0, 436.81, 2)))]
    page = Page("Title", "Answer", [Table("Regret", ("", "Under x", "Worst", "Ratio"), rows)])
    cells = re.findall('class="number">(.*?)</td>', report_html(page, [Scenario()], {}))
    assert cells == ["437", "34,000", "0.50", "0", "437", "2.00"]


def test_a_name_in_backticks_is_set_as_code_unless_the_note_is_to_be_copied():
    notes = [Note("Set `<b>`, or it`s lost."), Note("`a b` > 1", verbatim=True)]
    html = report_html(Page("Title", "Answer", notes), [Scenario()], {})
    assert "Set <code>&lt;b&gt;</code>, or it`s lost." in html and "`a b` &gt; 1" in html
