"""The columns that formulas compare as dates."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Dates, Floats
from planner.core.cases import Column, Kind
from planner.core.formula.dates import looks_like_date
from planner.core.times import DAY, HOUR, MINUTE
from planner.files.parsing.cells import BLANKS
from planner.files.tables import Table

_SAMPLE = 100
_CLOCK = r"(?i)(?P<h>\d{1,2}):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,]\d+)?)?\s*(?:(?P<half>[ap])\.?m\b)?"
_PACKED_CLOCK = r"^(\d{8}T?|.*\dT)(\d\d)(\d\d)(\d\d)Z?$"
_COUNT = r"^(?:\d{5}(?P<fraction>[.,]\d+)|(?P<unix>1\d{9})(?:\d{3})?(?:[.,]\d+)?)$"


def kind_in(table: Table, name: str, column: Column) -> Kind:
    """How to read a column. Where the formula leaves that open, the first values decide."""
    if not column.or_dates:
        return column.kind
    stored = table.cells[table.find(name)].dtype.kind
    if stored in "Mfiub":
        return "time" if stored == "M" else column.kind
    texts = table.arrow_text(name)
    filled = texts.filter(pc.invert(pc.is_in(pc.utf8_lower(texts), pa.array(BLANKS))))
    sample = filled[:_SAMPLE].to_pylist()
    dates = sum(looks_like_date(text, ordered=column.kind == "number") for text in sample)
    return "time" if 2 * dates > len(sample) else column.kind


def read_times(table: Table, name: str) -> Dates:
    """In seconds, as each cell shows it in its own zone, with NaT for a blank."""
    cells = table.cells[table.find(name)]
    if cells.dtype.kind == "M" and isinstance(cells.dtype, np.dtype):
        return cells.to_numpy().astype("datetime64[s]")
    days = table.dates(name)
    texts = table.arrow_text(name)
    if (iso := iso_times(texts, "s")) is not None:
        times: Dates = iso.to_numpy(zero_copy_only=False)
        return times
    encoded = texts.dictionary_encode()
    seconds = seconds_into_day(encoded.dictionary)[encoded.indices.to_numpy()]
    return days + seconds.astype("timedelta64[s]")


def iso_times(texts: pa.Array, unit: str) -> pa.Array | None:
    """None unless all are ISO times with no offset. A pattern would be several times slower."""
    with suppress(pa.ArrowInvalid):
        texts[:1].cast(pa.timestamp(unit))  # A cast that fails on every row is slow too.
        return texts.cast(pa.timestamp(unit))
    return None


def date_cells(table: Table, name: str, kinds: Collection[Kind]) -> np.ndarray:
    """Cells that read the same in any subset of the rows, as 03/04/2027 would not."""
    dates = read_times(table, name) if "time" in kinds else table.dates(name)
    if "text" in kinds and (blank := np.isnat(dates)).any():
        # A formula may ask which marker stands for the blank, as in due == 'N/A'.
        return np.where(blank, table.text(name).to_numpy(), dates.astype(str))
    return dates.astype("datetime64[s]")


def seconds_into_day(texts: pa.Array) -> Floats:
    """From a clock time, a spreadsheet's fraction of a day, or Unix time. Otherwise 0."""
    clock = pc.extract_regex(pc.replace_substring_regex(texts, _PACKED_CLOCK, r"\2:\3:\4"), _CLOCK)
    hours, half = group_number(clock, "h"), pc.utf8_lower(clock.field("half"))
    am, pm = (pc.equal(half, letter).to_numpy(zero_copy_only=False) for letter in "ap")
    hours = np.where(am | pm, hours % 12 + 12 * pm, hours)
    seconds = HOUR * hours + MINUTE * group_number(clock, "m") + group_number(clock, "s")
    if clock.null_count:
        count = pc.extract_regex(texts, _COUNT)
        seconds += np.round(group_number(count, "fraction") * DAY)
        seconds += group_number(count, "unix") % DAY
    return np.minimum(seconds, DAY - 1)


def group_number(matches: pa.StructArray, group: str) -> Floats:
    """The number that a group of a pattern matched, or 0."""
    digits = pc.replace_substring(pc.struct_field(matches, group).fill_null(""), ",", ".")
    return pc.utf8_lpad(digits, 1, "0").cast(pa.float64()).to_numpy()
