"""The `hypocaust` command. It finds commands by file name and loads only the one that is run."""

import ast
import atexit
import gc
import importlib.util
import io
import pkgutil
import sys
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput, Failure

_INTERRUPTED = 130


def _command_modules() -> dict[str, str]:
    packages = ["hypocaust.cli.commands"]
    packages += [entry.value for entry in entry_points(group="hypocaust.commands")]
    return {
        module.name.rstrip("_"): f"{package}.{module.name}"
        for package in packages
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__)
        if not module.name.startswith("_")
    }


def _summary(module: str) -> str:
    """What a command's file says after its name. Importing them all would take seconds."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    said = (ast.get_docstring(ast.parse(Path(spec.origin).read_bytes())) or "").split(": ", 1)[-1]
    return said[:1].upper() + said[1:]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hypocaust {version('hypocaust')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Heat rooms and hot-water tanks with computers that run other people's jobs."""


def build(wanted: str) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_root)
    modules = _command_modules()
    if wanted not in modules:
        for name in sorted(modules):
            app.command(name, help=_summary(modules[name]))(lambda: None)
        return app
    module = importlib.import_module(modules[wanted])
    if isinstance(module.command, typer.Typer):
        app.add_typer(module.command, name=wanted)
    else:
        settings = getattr(module, "CONTEXT_SETTINGS", None)
        app.command(wanted, context_settings=settings)(module.command)
    return app


def main() -> None:
    atexit.register(gc.freeze)  # a last search for cycles would take a quarter of a short command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may not fit the terminal
    try:
        build(next((word for word in sys.argv[1:] if not word.startswith("-")), ""))(
            prog_name="hypocaust"
        )
    except (BadInput, Failure) as error:
        print(f"hypocaust: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
