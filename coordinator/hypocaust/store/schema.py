"""Brings a database up to this release's schema, and refuses one that it cannot understand."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from hypocaust.base.errors import BadInput

_MIGRATIONS = Path(__file__).with_name("migrations")


def revisions() -> list[str]:
    """Read from file names (0001_queue.py), so that an ordinary start need not import Alembic."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(connection: Connection, shown_as: str) -> str | None:
    """The database's revision, or None if it is empty. This only reads."""
    tables = inspect(connection).get_table_names()
    if not tables:
        return None
    if "alembic_version" not in tables or "counters" not in tables:
        raise BadInput(f"{shown_as} holds another program's tables; name an empty database")
    found: str = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
    if found not in revisions():
        raise BadInput(
            f"{shown_as} was written by a newer release (schema {found}; this one knows up to "
            f"{revisions()[-1]}) and is untouched; upgrade Hypocaust, or restore an older backup"
        )
    return found


def upgrade(connection: Connection, shown_as: str, to: str | None = None) -> None:
    """Migrate inside the caller's transaction: a failure leaves the old schema whole."""
    to = to or revisions()[-1]
    if revision_of(connection, shown_as) == to:
        return
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, to)
