"""`hypocaust backup`: save everything a coordinator knows to one file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Home
from hypocaust.cli.output import Json, Local, counted, note, plain, print_json
from hypocaust.store import archive
from hypocaust.store.archive import Contents
from hypocaust.store.database import file_of, parse_url

_NAMED_MAX = 50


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

    home = Home.find().site if local else Home.find()
    url = database or home.database_in_use()
    if (path := file_of(parse_url(url))) and not path.exists():
        raise BadInput(f"there is no database at {path}; check HYPOCAUST_HOME, or give --database")
    if file.is_dir():
        raise BadInput(f"{file} is a folder; name a file, such as {file / 'hypocaust.tar'}")
    if file.exists() and not overwrite:
        raise BadInput(f"{file} exists; choose another name, or add --overwrite")
    contents = archive.create(home.make(), url, file.absolute())
    if json:
        print_json(summary(file, contents))
    else:
        held = f"{counted(contents.jobs, 'job')} and {counted(contents.files, 'file')}"
        print(plain(f"saved {held} to {file}; it holds keys and job data, so keep it private"))
    fail_for(contents, f"damaged or missing in {home.blobs}", "everything else is saved")


def summary(file: Path, contents: Contents) -> dict[str, object]:
    return {"file": file} | asdict(contents) | {"missing_files": contents.missing_files}


def fail_for(contents: Contents, cause: str, rest: str) -> None:
    """Name the files that could not be carried, and end with status 1 if there are any."""
    for loss in contents.lost[:_NAMED_MAX]:
        note(f"hypocaust: left out the {loss}")
    if contents.lost:
        more = " (--json names them all)" if len(contents.lost) > _NAMED_MAX else ""
        raise Failure(plain(f"{counted(contents.missing_files, 'job file')} {cause}{more}; {rest}"))
