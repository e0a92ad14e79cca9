"""`hypocaust restore`: go back to a backup, on this machine or a new one."""

import filecmp
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home
from hypocaust.cli.commands.backup import fail_for, summary
from hypocaust.cli.output import Json, Local, counted, note, plain, print_json, when
from hypocaust.client.transport import Transport
from hypocaust.install.enrol.restoring import restore_files
from hypocaust.store import archive, backup
from hypocaust.store.archive import Unpacked, holds_anything
from hypocaust.store.backup import Loaded
from hypocaust.store.blobs.store import BlobStore
from hypocaust.store.database import InUse, Unavailable, parse_url
from hypocaust.store.store import Store

_LOAD_TIMEOUT_S = 86_400  # It saves every job file first.


def command(
    file: Annotated[Path, Argument(metavar="FILE", show_default=False)],
    database: Annotated[
        str | None, Option(metavar="URL", help="Default: the one that `serve` last used.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace the jobs, accounts and devices that are here now.")
    ] = False,
    save: Annotated[
        bool, Option(help="First back up what is replaced, in the home folder.")
    ] = True,
    local: Local = False,
    json: Json = False,
) -> None:
    """Load a backup into either kind of database. The coordinator may be running."""

    home = Home.find().site if local else Home.find()
    with archive.unpacked(file, home) as found:
        contents = archive.taking_stock(found, home)
        loaded = _load(found, home, database or home.database_in_use(), replace, save)
        logins, chores = restore_files(home.path, found.home_files)
    revoked = loaded.still_revoked + logins
    if json:
        print_json(summary(file, contents) | {"saved": loaded.saved, "still_revoked": revoked})
    else:
        held = f"{counted(contents.jobs, 'job')} and {counted(contents.files, 'file')}"
        print(f"restored {held}, as they were at {when(contents.created_ms)}")
        if loaded.saved:
            print(plain(f"what they replaced is saved in {loaded.saved}"))
        for each in revoked:
            print(plain(f"revoked since, and still: {each}"))
    for chore in chores:
        note(f"hypocaust: {chore}")
    fail_for(contents, "damaged or missing in the backup", "everything else is restored")


def _load(found: Unpacked, home: Home, url: str, replace: bool, save: bool) -> Loaded:

    try:
        store = Store(url)
    except InUse:
        access = home.access()
        if access is None or parse_url(access.database or home.database_url) != parse_url(url):
            raise
        with Transport(access) as api:
            api.call("GET", "/v1/me")
            body = {"save_first": _bring_files(found, home, url, replace) and save}
            staged = found.database.replace(backup.staged_database(home))
            try:
                return api.call(
                    "POST", "/v1/restore", backup.Loaded, body=body, timeout_s=_LOAD_TIMEOUT_S
                )
            finally:
                for part in home.path.glob(f"{staged.name}*"):
                    part.unlink()
    with store:
        save = _bring_files(found, home, url, replace) and save
        saved = archive.save_replaced(home, url) if save else None
        # PostgreSQL ends a session that was idle for that long. Finding out makes a new one.
        with suppress(Unavailable), store.writing() as connection:
            connection.exec_driver_sql("SELECT 1").close()
        with store.writing() as connection:
            return backup.Loaded(saved, backup.load(connection, found.database))


def _bring_files(found: Unpacked, home: Home, url: str, replace: bool) -> bool:
    """Job files only add to what is here, so they go first: the database will claim them.

    Returns whether the rest of the restore would replace anything.
    """

    here = (
        home.path / name
        for name, copy in found.home_files.items()
        if (home.path / name).exists() and not filecmp.cmp(home.path / name, copy, shallow=False)
    )
    replaced = "jobs or accounts" if holds_anything(url) else next(here, None)
    if replaced and not replace:
        raise BadInput(
            f"restoring would replace {replaced} that {home.path} has now; "
            "add --replace, which saves them first, or restore into another HYPOCAUST_HOME"
        )
    blobs = BlobStore(home.blobs)
    for entry in found.blobs.entries():
        blobs.verify(entry.digest)  # which takes a damaged copy out of the way
        blobs.link(entry.digest, found.blobs)
    return bool(replaced)
