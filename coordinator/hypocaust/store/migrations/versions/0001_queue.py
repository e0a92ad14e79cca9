"""The first schema: accounts, jobs, their instances and attempts, files, drains and settings."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, PrimaryKeyConstraint, Text, text

revision = "0001"
down_revision = None

_TYPES = {"integer": BigInteger, "text": Text, "flag": Boolean, "bytes": LargeBinary}

# table: (primary key, columns by type). A name that ends in ? may be null.
_TABLES = {
    "counters": ("name", {"text": "name", "integer": "value"}),
    "accounts": (
        "name",
        {
            "text": "name role heaters parent?",
            "integer": "shares max_priority",
            "flag": "network closed",
        },
    ),
    "tokens": ("id", {"text": "id account sha256 label", "integer": "created_ms"}),
    "jobs": ("id", {"integer": "id submitted_ms", "text": "account request_key? spec"}),
    "progress": (
        "job",
        {
            "integer": "job taken completed failed cancelled measured_ms ended_ms?",
            "flag": "closed logs_expired files_expired",
            "text": "reason",
        },
    ),
    "open_instances": (
        "job instance",
        {
            "integer": "job instance number granted_ms started_ms? failures rejections "
            "delayed_ms done_ms",
            "text": "site? heater? checkpoint?",
        },
    ),
    "results": ("job instance", {"integer": "job instance seq ended_ms number?", "text": "state"}),
    "attempts": (
        "job instance number",
        {
            "integer": "job instance number seq ended_ms exit_status? cpu_ms work_ms "
            "elapsed_ms energy_j",
            "flag": "charged",
            "text": "site heater outcome reason source files?",
            "bytes": "stdout? stderr?",
        },
    ),
    "job_files": ("job digest kind", {"integer": "job", "text": "digest kind"}),
    "uploads": ("digest account", {"text": "digest account", "integer": "size_bytes used_ms"}),
    "drains": ("site heater", {"text": "site heater", "integer": "deadline_ms"}),
    "order_states": ("name", {"text": "name state"}),
    "heater_settings": ("heater", {"text": "heater settings", "integer": "revision"}),
}


def upgrade() -> None:
    for table, (key, columns) in _TABLES.items():
        op.create_table(
            table,
            *(
                Column(name.rstrip("?"), _TYPES[kind], nullable="?" in name, autoincrement=False)
                for kind, names in columns.items()
                for name in names.split()
            ),
            PrimaryKeyConstraint(*key.split()),
        )
    op.create_index("jobs_by_account", "jobs", ["account", "id"])
    op.create_index("jobs_by_key", "jobs", ["account", "request_key"], unique=True)
    op.create_index("results_in_order", "results", ["job", "seq"])
    op.create_index("job_files_by_digest", "job_files", ["digest"])
    unfinished = text("ended_ms IS NULL")
    op.create_index(
        "progress_unfinished",
        "progress",
        ["job"],
        sqlite_where=unfinished,
        postgresql_where=unfinished,
    )
