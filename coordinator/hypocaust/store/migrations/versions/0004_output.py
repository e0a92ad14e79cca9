"""The files that hold an attempt's whole stdout and stderr."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("attempts", Column("output", Text))
