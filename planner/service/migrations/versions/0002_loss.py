"""The money that a case really lost, which a holdout is measured by."""

from alembic import op
from sqlalchemy import Column, Double

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("cases", Column("loss", Double))
