import numpy as np
import pandas as pd
import pytest

import planner
from planner.core.labels import label_cells
from planner.core.scenario import Labels, Scenario
from planner.files.case_file import load_history
from planner.files.labels import read_labels
from planner.files.tables import read_table
from planner.files.writers import write_csv


def read(cells, **words):
    return read_labels(read_table(pd.DataFrame({"y": cells})), "y", Labels(**words))


def test_the_error_gives_a_line_that_reads_the_file(fault, tmp_path):
    fault("word-labels")
    with pytest.raises(planner.InputError, match="row 2, column 'Insp'") as error:
        planner.thresholds("cases.csv", "scenario.yaml")
    line = "labels: {positive: [fraud], negative: [ok], unknown: [unkn]}"
    assert str(error.value).endswith(line)
    (tmp_path / "s.yaml").write_text(f"columns: {{label: Insp}}\n{line}")
    history = load_history("cases.csv", planner.load_scenario(tmp_path / "s.yaml")).data
    np.testing.assert_equal(history.labels, [1, 0, np.nan])


def test_words_match_in_any_letter_case_beside_the_usual_ones():
    cells = ["SIM", " sim", "NÃO", "Na\u0303o", "Em  Análise", "", "1", "no"]
    labels = read(cells, positive="Sim", negative="não", unknown="em análise")
    np.testing.assert_equal(labels, [1, 1, 0, 0, np.nan, np.nan, 1, 0])


def test_an_unlisted_word_is_never_a_negative():
    with pytest.raises(planner.InputError, match=r"positive: \[fraud\].*unknown: \[held\]"):
        read(["fraud", "held"], positive="fraud")


@pytest.mark.parametrize("cells", [[1, 2, None], ["1.0", "2.0", ""]])
def test_a_listed_word_wins_over_its_usual_meaning(cells):
    np.testing.assert_equal(read(cells, positive="2", negative="1"), [0, 1, np.nan])


@pytest.mark.parametrize(
    "words",
    [
        {},
        {"positive": "Sim", "negative": "Não"},
        {"positive": "-1", "negative": "1"},
        {"positive": "0", "negative": "1"},
        {"negative": "-1", "unknown": "0"},
    ],
)
def test_written_labels_read_back(words, tmp_path):
    labels, words = np.array([1, 0, np.nan]), Labels(**words)
    write_csv(
        pd.DataFrame({"id": list("abc"), "y": label_cells(labels, Scenario(labels=words))}),
        tmp_path / "h",
    )
    np.testing.assert_equal(read_labels(read_table(tmp_path / "h"), "y", words), labels)


def test_a_mistyped_year_does_not_make_young_cases_negative():
    history = pd.DataFrame(
        {
            "case_id": list("abc"),
            "date": "2027-01-05",
            "score": 0.5,
            "label": [1, 1, None],
            "label_date": ["2027-01-09", "2028-01-08", None],
        }
    )
    scenario = planner.load_scenario({"labels": {"mature_after": 40}})
    with pytest.raises(planner.InputError, match=r"row 1, column 'label_date'.* long after"):
        load_history(history, scenario)
    # Here the first label already shows that the cases are mature.
    history.loc[0, "label_date"] = "2027-03-01"
    assert load_history(history, scenario).data.known.labels.tolist() == [1, 1, 0]
