"""`hypocaust backup`: save everything a coordinator knows to one file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hypocaust.cli.output import Json, Local, counted, note, plain, print_json
from hypocaust.errors import BadInput
from hypocaust.home import Home


def command(
    file: Annotated[Path, Argument(metavar="FILE", show_default=False)],
    database: Annotated[
        str | None, Option(metavar="URL", help="Default: the one that `serve` last used.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Save the database, job files, devices and keys. The coordinator may be running."""
    from hypocaust.store import archive
    from hypocaust.store.database import file_of, parse_url

    home = Home.find().site if local else Home.find()
    url = database or home.database_in_use()
    if (path := file_of(parse_url(url))) and not path.exists():
        raise BadInput(f"there is no database at {path}; check HYPOCAUST_HOME, or give --database")
    if file.is_dir():
        raise BadInput(f"{file} is a folder; name a file, such as {file / 'hypocaust.tar'}")
    if file.exists() and not overwrite:
        raise BadInput(f"{file} exists; choose another name, or add --overwrite")
    contents = archive.create(home.make(), url, file.absolute())
    if contents.missing_files:
        note(f"hypocaust: the disk has lost {counted(contents.missing_files, 'job file')}")
    if json:
        print_json({"file": file} | asdict(contents))
    else:
        held = f"{counted(contents.jobs, 'job')} and {counted(contents.files, 'file')}"
        print(plain(f"saved {held} to {file}; it holds keys and job data, so keep it private"))
