"""Many rows in one statement.

The driver's executemany gives up the interpreter lock at every row, and beside a busy event loop
it waits up to 5 ms to get it back. One statement with many rows waits once.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal

from sqlalchemy import Connection, Table

Row = tuple[object, ...]
Conflict = Literal["fail", "keep", "replace", "add"]

_ROWS_PER_STATEMENT = 500


def put(connection: Connection, table: Table, rows: Sequence[Row], taken: Conflict = "fail") -> int:
    """Insert tuples in the table's column order, with distinct keys, and count those written.

    `taken` says what becomes of a stored row that has the same primary key; "add" sums the two.
    """
    head, row, tail = _insert(table, taken, connection.dialect.name)
    return _in_batches(connection, head, row, tail, rows)


def remove(connection: Connection, table: Table, keys: Sequence[Row]) -> None:
    names = [column.name for column in table.primary_key]
    row = _placeholders(len(names), connection.dialect.name)
    # Through a sub-select, or SQLite scans the table instead of using its key.
    head = f"DELETE FROM {table.name} WHERE ({', '.join(names)}) IN (SELECT * FROM (VALUES "
    _in_batches(connection, head, row, ") AS gone)", keys)


def _in_batches(connection: Connection, head: str, row: str, tail: str, rows: Sequence[Row]) -> int:
    changed = 0
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[start : start + _ROWS_PER_STATEMENT]
        statement = head + ",".join([row] * len(batch)) + tail
        changed += connection.exec_driver_sql(statement, tuple(chain(*batch))).rowcount
    return changed


def _placeholders(count: int, dialect: str) -> str:
    return "(" + ",".join(["?" if dialect == "sqlite" else "%s"] * count) + ")"


@lru_cache(maxsize=128)
def _insert(table: Table, taken: Conflict, dialect: str) -> tuple[str, str, str]:
    names = [f'"{column.name}"' for column in table.columns]
    key = [f'"{column.name}"' for column in table.primary_key]
    change = "{0} = {1}.{0} + excluded.{0}" if taken == "add" else "{0} = excluded.{0}"
    changes = ", ".join(change.format(name, table.name) for name in names if name not in key)
    update = f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
    tail = {"fail": "", "keep": " ON CONFLICT DO NOTHING"}.get(taken, update)
    head = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES "
    return head, _placeholders(len(names), dialect), tail
