"""Many rows in one statement.

The driver's executemany gives up the interpreter lock at every row, and beside a busy event loop
it waits up to 5 ms to get it back. One statement with many rows waits once.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Literal

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite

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
    row = "(" + ",".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(names)) + ")"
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


@lru_cache(maxsize=128)
def _insert(table: Table, taken: Conflict, dialect: str) -> list[str]:
    """SQLAlchemy's statement, cut round its row. Its own batches take five times the CPU."""
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    if taken == "keep":
        insert = insert.on_conflict_do_nothing()
    elif taken != "fail":
        new = {c: insert.excluded[c.name] for c in table.columns if not c.primary_key}
        changes = {c: c + value for c, value in new.items()} if taken == "add" else new
        insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    kind: Any = sqlite.dialect if dialect == "sqlite" else postgresql.base.PGDialect
    speaking = kind(paramstyle="qmark" if dialect == "sqlite" else "format")
    return re.split(r"(?<= VALUES )(\(.*?\))", str(insert.inline().compile(dialect=speaking)))
