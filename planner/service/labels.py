"""Store what proved true, in the words that a history file may use. It runs inside a turn."""

from collections.abc import Sequence

import numpy as np

from planner.core.errors import quoted
from planner.files.labels import read_classes, read_labels
from planner.files.reported import read_losses
from planner.files.tables import Table
from planner.service.records import Fields
from planner.service.replica import Replica
from planner.service.views import StoredLabels


def add_labels(replica: Replica, given: Sequence[Fields] | Table, author: str) -> StoredLabels:
    reader = replica.forecast.reader
    if not len(given):
        return StoredLabels(0)
    table, scenario = given if isinstance(given, Table) else reader.table(given), reader.scenario
    id_column = table.find("case_id") or table.require(scenario.columns.id, "the ids")
    column = table.find("label") or table.require(scenario.columns.label, "the labels")
    ids, labels = table.ids(id_column).to_pylist(), read_labels(table, column, scenario.label_words)
    table.refuse(np.isnan(labels), column, "is no label. Write 1 or 0.")
    classes: list[str | None] = [None] * len(ids)
    if scenario.classes:
        names = scenario.class_names
        found = read_classes(table, column, scenario.labels, names).tolist()
        classes = [names[at] if label else None for at, label in zip(found, labels, strict=True)]
    cases = replica.stored([each for each in ids if "\0" not in each])
    unknown = np.array([each not in cases for each in ids])
    table.refuse(unknown, id_column, "is not a stored case. Send the case first.")

    changed = 0
    losses = [None if np.isnan(each) else each for each in read_losses(table, scenario).tolist()]
    latest = dict(zip(ids, zip(map(int, labels), classes, losses, strict=True), strict=True))
    for case_id, (label, name, loss) in latest.items():
        case = cases[case_id]
        loss = case.loss if loss is None and case.label == label else loss
        if (proved := case._replace(label=label, label_class=name, loss=loss)) != case:
            outcome = "positive" if label else "negative"
            replica.log("labelled", case_id, outcome=outcome, reason=name, author=author)
            replica.annotate(proved._replace(labelled=replica.now))
            changed += 1
    read = {id_column, column, table.find("loss") if losses.count(None) < len(losses) else None}
    return StoredLabels(changed, _left_out(table, read))


def _left_out(table: Table, read: set[str | None]) -> str | None:
    names = [name for name in table.cells if name not in read and table.text(name).ne("").any()]
    return f"The labels are stored without {', '.join(map(quoted, names))}." if names else None
