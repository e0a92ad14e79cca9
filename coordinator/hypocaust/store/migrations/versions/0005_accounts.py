"""Accounts' limits, heaters' ratings, each day's terms, and the bytes that each job keeps."""

import json
from collections import Counter

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Text, text

revision = "0005"
down_revision = "0004"


def _key(name: str) -> Column[int]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


def upgrade() -> None:
    for name in ("budget_j", "max_cores", "max_time_ms", "storage_bytes"):
        op.add_column("accounts", Column(name, BigInteger))
    op.add_column("ledger_meters", Column("settled_ms", BigInteger))
    op.create_table(
        "ledger_terms",
        Column("topic", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("history", Text, nullable=False),
    )
    op.create_table(
        "heater_ratings",
        Column("heater", Text, primary_key=True),
        Column("rating", Text, nullable=False),
    )
    op.create_table(
        "unsettled_attempts",
        *map(_key, ("job", "instance", "number")),
        Column("site", Text, nullable=False),
        Column("account", Text, nullable=False),
        Column("granted_ms", BigInteger, nullable=False),
        Column("payable", Boolean, nullable=False),
    )
    sizes = op.create_table(
        "job_sizes",
        _key("job"),
        Column("logs_bytes", BigInteger, nullable=False),
        Column("files_bytes", BigInteger, nullable=False),
    )
    logs, files = _kept_bytes()
    kept = [{"job": job, "logs_bytes": logs[job], "files_bytes": files[job]} for job in logs]
    op.bulk_insert(sizes, [each for each in kept if each["logs_bytes"] or each["files_bytes"]])


def _kept_bytes() -> tuple[Counter[int], Counter[int]]:
    logs, files = Counter[int](), Counter[int]()
    query = text(
        "SELECT job, coalesce(length(stdout), 0) + coalesce(length(stderr), 0), output, files"
        " FROM attempts"
    )
    for job, text_bytes, output, results in op.get_bind().execute(query):
        logs[job] += text_bytes + _size(output)
        files[job] += _size(results)
    return logs, files


def _size(files: str | None) -> int:
    return min(2**40, sum(file["size_bytes"] for file in json.loads(files or "[]")))
