"""Put cases from different files together."""

from dataclasses import replace

from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import load_stored
from planner.files.currency_column import check_one_currency
from planner.files.id_column import stored_cells
from planner.files.parsing.header import name_key


def reread(cases: Cases, scenario: Scenario) -> Cases:
    """For another scenario, which may use other columns."""
    try:
        read = load_stored(stored_cells(cases), scenario)
    except InputError as error:
        raise InputError(
            f"The cases of {cases.source} do not suit the scenario.", *error.problems
        ) from None
    warnings = tuple(dict.fromkeys([*cases.warnings, *read.warnings]))
    read = replace(read, source=cases.source, warnings=warnings, skipped_lines=cases.skipped_lines)
    return in_one_currency(read, scenario) if read.columns.keys() - cases.columns else read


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
