"""The queue's tables as they are today. store/migrations says how they came to be so.

Other tables join `metadata` from modules of their own. No table has a serial column, so a plain
copy of the rows moves a database between SQLite and PostgreSQL.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _key(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


# epoch: the fleet's; term: of the coordinator that may write; next_job: a floor under job ids.
counters = Table("counters", metadata, _key("name", Text), *_required(BigInteger, "value"))

accounts = Table(
    "accounts",
    metadata,
    _key("name", Text),
    *_required(Text, "role", "heaters"),
    Column("parent", Text),
    *_required(BigInteger, "shares", "max_priority"),
    *_required(Boolean, "network", "closed"),
    *(Column(name, BigInteger) for name in ("budget_j", "max_cores", "max_time_ms")),
    Column("storage_bytes", BigInteger),
)

tokens = Table(
    "tokens",
    metadata,
    _key("id", Text),
    *_required(Text, "account", "sha256", "label"),
    *_required(BigInteger, "created_ms"),
)

# So that a restore does not bring them back.
revoked_tokens = Table("revoked_tokens", metadata, _key("id", Text))

# See timeline.py.
clock_offsets = Table(
    "clock_offsets", metadata, _key("running_ms"), *_required(BigInteger, "offset_ms")
)

jobs = Table(
    "jobs",
    metadata,
    _key("id"),
    *_required(Text, "account", "spec"),
    Column("request_key", Text),
    *_required(BigInteger, "submitted_ms"),
    Index("jobs_by_account", "account", "id"),
    Index("jobs_by_key", "account", "request_key", unique=True),
)

# Apart from its job, because it changes with every instance and a specification may be large.
progress = Table(
    "progress",
    metadata,
    _key("job"),
    *_required(BigInteger, "taken", "completed", "failed", "cancelled", "measured_ms"),
    *_required(Boolean, "closed"),
    *_required(Text, "reason"),
    Column("ended_ms", BigInteger),
    *_required(Boolean, "logs_expired", "files_expired"),
    Index(
        "progress_unfinished",
        "job",
        sqlite_where=text("ended_ms IS NULL"),
        postgresql_where=text("ended_ms IS NULL"),
    ),
)

open_instances = Table(
    "open_instances",
    metadata,
    _key("job"),
    _key("instance"),
    *_required(BigInteger, "number"),
    Column("site", Text),
    *_required(BigInteger, "granted_ms"),
    Column("started_ms", BigInteger),
    Column("heater", Text),
    *_required(BigInteger, "failures", "rejections", "delayed_ms"),
    Column("checkpoint", Text),
    *_required(BigInteger, "done_ms"),
)

# `seq` rises in the order in which a job's instances ended; readers page by it.
results = Table(
    "results",
    metadata,
    _key("job"),
    _key("instance"),
    *_required(BigInteger, "seq", "ended_ms"),
    *_required(Text, "state"),
    Column("number", BigInteger),
    Index("results_in_order", "job", "seq"),
)

# Output is bytes, because PostgreSQL's text cannot hold a NUL.
attempts = Table(
    "attempts",
    metadata,
    _key("job"),
    _key("instance"),
    _key("number"),
    *_required(BigInteger, "seq", "ended_ms"),
    *_required(Text, "site", "heater", "outcome", "reason", "source"),
    *_required(Boolean, "charged"),
    Column("exit_status", BigInteger),
    *_required(BigInteger, "cpu_ms", "work_ms", "elapsed_ms", "energy_j"),
    Column("files", Text),
    Column("stdout", LargeBinary),
    Column("stderr", LargeBinary),
    Column("output", Text),  # the files that hold the streams, where the two above are excerpts
)

unsettled_attempts = Table(
    "unsettled_attempts",
    metadata,
    _key("job"),
    _key("instance"),
    _key("number"),
    *_required(Text, "site", "account"),
    *_required(BigInteger, "granted_ms"),
    *_required(Boolean, "payable"),
)

# What all of a job's attempts have stored. Each part counts until its flag in `progress` is set.
job_sizes = Table(
    "job_sizes", metadata, _key("job"), *_required(BigInteger, "logs_bytes", "files_bytes")
)

# These two say who may read a blob, and keep it from being swept away.
job_files = Table(
    "job_files",
    metadata,
    _key("job"),
    _key("digest", Text),
    _key("kind", Text),  # input, checkpoint, result or output
    Index("job_files_by_digest", "digest"),
)
uploads = Table(
    "uploads",
    metadata,
    _key("digest", Text),
    _key("account", Text),
    *_required(BigInteger, "size_bytes", "used_ms"),
)

drains = Table(
    "drains",
    metadata,
    _key("site", Text),
    _key("heater", Text),  # empty for the whole site
    *_required(BigInteger, "deadline_ms"),
)

order_states = Table("order_states", metadata, _key("name", Text), *_required(Text, "state"))

heater_ratings = Table("heater_ratings", metadata, _key("heater", Text), *_required(Text, "rating"))

heater_settings = Table(
    "heater_settings",
    metadata,
    _key("heater", Text),
    *_required(BigInteger, "revision"),
    *_required(Text, "settings"),
)
