"""The first tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "events",
        Column(
            "seq",
            BigInteger().with_variant(Integer, "sqlite"),
            primary_key=True,
            autoincrement=False,
        ),
        Column("time", BigInteger, nullable=False),
        Column("event", Text, nullable=False),
        Column("case_id", Text),
        Column("action", Text),
        Column("analyst", Text),
        Column("outcome", Text),
        Column("reason", Text),
        Column("author", Text),
    )
    op.create_table(
        "cases",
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
        Column("closed", Integer),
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
    )
    op.create_table(
        "versions",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("time", BigInteger, nullable=False),
        Column("author", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("json", Text, nullable=False),
    )
    op.create_table(
        "histories",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
        Column("contents", LargeBinary, nullable=False),
    )
    op.create_table(
        "days",
        Column("day", Integer, primary_key=True, autoincrement=False),
        Column("absent", Text, nullable=False),
        Column("sampled", Boolean, nullable=False),
    )
    op.create_table(
        "credentials",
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
    op.create_index("ix_cases_closed", "cases", ["closed"])
