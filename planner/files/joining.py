"""Put cases from different files together."""

from collections.abc import Iterable
from dataclasses import replace

from planner.core.cases import Cases, Column
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import load_cases, load_stored
from planner.files.currency_column import check_one_currency
from planner.files.id_column import stored_cells
from planner.files.parsing.header import name_key
from planner.files.tables import Table
from planner.files.text_values import check_text_values


def reread(cases: Cases, scenario: Scenario) -> Cases:
    """For another scenario. The columns that only it reads are checked as a new file's would be."""
    try:
        read = load_stored(stored_cells(cases), scenario)
        read = replace(read, source=cases.source, skipped_lines=cases.skipped_lines)
        if scenario.deadline and cases.times is None and len(cases):
            raise InputError(
                "They were saved with no time of day, which a `deadline` needs. Plan the day anew."
            )
        further = read.columns.keys() - cases.columns
        table = _table(cases, scenario)
        for column in further:
            if column.kind == "key" and table.find(column.name):
                table.keys(column.name)  # It refuses keys that a spreadsheet has rounded.
        warnings = [*cases.warnings, *read.warnings]
        if any(column.kind == "text" for column in further):
            warnings += check_text_values(read, [scenario], None)
    except InputError as error:
        raise InputError(
            f"The cases of {cases.source} do not suit the scenario.", *error.problems
        ) from None
    read = replace(read, warnings=tuple(dict.fromkeys(warnings)))
    return in_one_currency(read, scenario) if further else read


def with_columns(cases: Cases, scenario: Scenario, columns: Iterable[Column]) -> Cases:
    """With more of their cells read, for a formula that is no part of the scenario."""
    if not (further := [column for column in columns if column not in cases.columns]):
        return cases
    read = load_cases(_table(cases, scenario), scenario, extra=further).data
    return replace(cases, columns={**read.columns, **cases.columns})


def _table(cases: Cases, scenario: Scenario) -> Table:
    return Table(cases.source, stored_cells(cases), scenario.input)


def in_one_currency(cases: Cases, scenario: Scenario) -> Cases:
    """Files that each keep to one currency may still differ from one another."""
    warnings = check_one_currency(cases, scenario)
    return replace(cases, warnings=tuple(dict.fromkeys([*cases.warnings, *warnings])))


def spelt_like(model: Cases, cases: Cases) -> Cases:
    """Two files may write one header differently, as `Case ID` and `case_id`."""
    spelling = {name_key(name): name for name in model.cells.columns}

    def respelt(name: str) -> str:
        usual = spelling.get(name_key(name), name)
        return name if usual in cases.cells.columns else usual

    cells = cases.cells.rename(columns=respelt)
    return replace(cases, cells=cells, id_column=respelt(cases.id_column))


def with_arrivals(earlier: Cases, arrivals: Cases) -> Cases:
    return Cases.joined([earlier, spelt_like(earlier, arrivals)])
