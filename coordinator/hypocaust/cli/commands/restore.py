"""`hypocaust restore`: go back to a backup, on this machine or a new one."""

import filecmp
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hypocaust.cli.output import Json, Local, counted, print_json, when
from hypocaust.errors import BadInput
from hypocaust.home import Home

if TYPE_CHECKING:
    from hypocaust.store.archive import Unpacked

_LOAD_TIMEOUT_S = 3600


def command(
    file: Annotated[Path, Argument(metavar="FILE", show_default=False)],
    database: Annotated[
        str | None, Option(metavar="URL", help="Default: the one that `serve` last used.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Discard the jobs, accounts and devices that are here now.")
    ] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Load a backup into either kind of database. The coordinator may be running."""
    from hypocaust.store import archive

    home = Home.find().site if local else Home.find()
    with archive.unpacked(file, home) as found:
        _restore(found, home, database or home.database_in_use(), replace)
    contents = found.contents
    if json:
        print_json({"file": file} | asdict(contents))
    else:
        held = f"{counted(contents.jobs, 'job')} and {counted(contents.files, 'file')}"
        print(f"restored {held}, as they were at {when(contents.created_ms)}")


def _restore(found: "Unpacked", home: Home, url: str, replace: bool) -> None:
    from hypocaust.api.transport import Transport
    from hypocaust.store import Store, backup
    from hypocaust.store.database import InUse, parse_url

    try:
        store = Store(url)
    except InUse:
        access = home.access()
        if access is None or parse_url(access.database or home.database_url) != parse_url(url):
            raise
        with Transport(access) as api:
            api.call("GET", "/v1/me")
            _bring_files(found, home, url, replace)
            staged = found.database.replace(backup.staged_database(home))
            try:
                api.call("POST", "/v1/restore", timeout_s=_LOAD_TIMEOUT_S)
            finally:
                for part in home.path.glob(f"{staged.name}*"):
                    part.unlink()
    else:
        with store:
            _bring_files(found, home, url, replace)
            with store.writing() as connection:
                backup.load(connection, found.database)
    for name, copy in found.home_files.items():
        for folder in reversed(name.parents):
            (home.path / folder).mkdir(mode=0o700, exist_ok=True)
        copy.replace(home.path / name)


def _bring_files(found: "Unpacked", home: Home, url: str, replace: bool) -> None:
    """Job files only add to what is here, so they go first: the database will claim them."""
    from hypocaust.blobs.store import BlobStore
    from hypocaust.store.archive import holds_anything

    here = (
        home.path / name
        for name, copy in found.home_files.items()
        if (home.path / name).exists() and not filecmp.cmp(home.path / name, copy, shallow=False)
    )
    if not replace and (lost := "jobs or accounts" if holds_anything(url) else next(here, None)):
        raise BadInput(
            f"restoring would discard {lost} that {home.path} has now; "
            "back them up and add --replace, or restore into another HYPOCAUST_HOME"
        )
    blobs = BlobStore(home.blobs)
    for entry in found.blobs.entries():
        blobs.link(entry.digest, found.blobs)
