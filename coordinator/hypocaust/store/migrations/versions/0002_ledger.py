"""The energy ledger, and the solar forecasts that are given through the API."""

from alembic import op
from sqlalchemy import BigInteger, Column, PrimaryKeyConstraint, Text

revision = "0002"
down_revision = "0001"

# table: (primary key, text columns, integer columns)
_TABLES = {
    "ledger_heaters": ("day heater kind source", "heater kind source", "day joules"),
    "ledger_jobs": ("day job kind source", "kind source", "day job joules"),
    "ledger_meters": ("heater board", "heater marks", "board"),
    "ledger_sites": ("day site", "site", "day own_j from_pool_j bought_j to_pool_j sold_j"),
    "solar_forecasts": ("site", "site slots", ""),
}


def upgrade() -> None:
    for table, (key, texts, integers) in _TABLES.items():
        op.create_table(
            table,
            *(Column(name, Text, nullable=False) for name in texts.split()),
            *(Column(n, BigInteger, nullable=False, autoincrement=False) for n in integers.split()),
            PrimaryKeyConstraint(*key.split()),
        )
