"""What must outlast a restore or a wrong clock: revoked tokens, and the clock's leaps."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table("revoked_tokens", Column("id", Text, primary_key=True))
    op.create_table(
        "clock_offsets",
        Column("running_ms", BigInteger, primary_key=True, autoincrement=False),
        Column("offset_ms", BigInteger, nullable=False),
    )
