"""Whether a day's audit sample was drawn the night before."""

from alembic import op
from sqlalchemy import Boolean, Column, false

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("days", Column("inherited", Boolean, nullable=False, server_default=false()))
