"""The tables as they are today. `migrations/` has the steps that lead here.

`events` is only ever appended to. `cases` holds where those events have left each case, and is
written in the same transaction, so that neither a start nor a request has to read the whole log.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData()

# In SQLite only a key of type INTEGER is the row's own number, which needs no second index.
_SEQUENCE = BigInteger().with_variant(Integer, "sqlite")

events = Table(
    "events",
    metadata,
    Column("seq", _SEQUENCE, primary_key=True, autoincrement=False),
    Column("time", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    Column("case_id", Text),
    Column("action", Text),
    Column("analyst", Text),
    Column("outcome", Text),
    Column("reason", Text),
    Column("author", Text),
)

cases = Table(
    "cases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("json", Text, nullable=False),
    Column("arrived", BigInteger, nullable=False),
    Column("day", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("priority", Double, nullable=False),
    Column("due", BigInteger),
    Column("probability", Double),
    Column("worthwhile", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("closed", Integer, index=True),
    Column("chance", Double, nullable=False),
    Column("drawn", Boolean, nullable=False),
    Column("entered", Boolean, nullable=False),
    Column("analyst", Text),
    Column("started", BigInteger),
    Column("lease", BigInteger),
    Column("minutes", Double),
    Column("shift", Integer),
    Column("chosen_for", Text),
    Column("skipped_by", Text),
    Column("escalated", Text),
    Column("outcome", Text),
    Column("finished", BigInteger),
    Column("label", Integer),
    Column("label_class", Text),
    Column("labelled", BigInteger),
    Column("loss", Double),
)

versions = Table(
    "versions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("time", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("json", Text, nullable=False),
)

histories = Table(
    "histories",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("contents", LargeBinary, nullable=False),
)

days = Table(
    "days",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("absent", Text, nullable=False),
    Column("sampled", Boolean, nullable=False),
    Column("inherited", Boolean, nullable=False, server_default=false()),
)

credentials = Table(
    "credentials",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("expires", BigInteger),
    Column("revoked", BigInteger),
    Column("seen_version", Integer),
    Column("digest", Text, nullable=False, unique=True),
)
