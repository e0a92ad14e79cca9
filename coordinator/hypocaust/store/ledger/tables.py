"""The ledger's tables. `day` counts days of UTC from 1970; single attempts are in `attempts`."""

from sqlalchemy import BigInteger, Column, Table, Text

from hypocaust.store.tables import metadata

_WORDS = ("heater", "site", "kind", "source", "marks", "slots", "topic", "name", "history")


def _table(name: str, key: str, values: str) -> Table:
    columns = (
        Column(
            column,
            Text if column in _WORDS else BigInteger,
            primary_key=column in key.split(),
            nullable=False,
            autoincrement=False,
        )
        for column in f"{key} {values}".split()
    )
    return Table(name, metadata, *columns)


heaters = _table("ledger_heaters", "day heater kind source", "joules")
jobs = _table("ledger_jobs", "day job kind source", "joules")
meters = _table("ledger_meters", "heater board", "marks")  # board -1 is the controller
meters.append_column(Column("settled_ms", BigInteger))  # its rating is used up until then
terms = _table("ledger_terms", "topic name", "history")
sites = _table("ledger_sites", "day site", "own_j from_pool_j bought_j to_pool_j sold_j")
forecasts = _table("solar_forecasts", "site", "slots")
