"""Makes the command of a service, with flags that come from the model of its options."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import SecretStr
from pydantic.fields import FieldInfo
from typer import Option

from hypocaust.base.options import Options, describe, flag_of, is_table, variable_of

T = TypeVar("T", bound=Options)

_UNITS = {"s": "SECONDS", "days": "DAYS", "w": "WATTS", "mb": "MB", "gb": "GB", "token": "TOKEN"}
_KINDS = {Path: "PATH", SecretStr: "URL", int: "N", float: "N"}
_CONFIG = Option(
    envvar=variable_of("config"), metavar="FILE", help="A TOML file with these options as keys."
)


def service_command(kind: type[T], run: Callable[..., None]) -> Callable[..., None]:
    """A command with a flag for each option. `run` is given the options, and their file if any.

    Its keyword-only parameters, which are annotated for typer, become flags too.
    """
    own = {
        name: each.annotation
        for name, each in inspect.signature(run).parameters.items()
        if each.kind is each.KEYWORD_ONLY
    }

    def command(config: Path | None, **flags: object) -> None:
        from hypocaust.app.configuration import load
        from hypocaust.app.lifetime import start_log

        given = {name: flags.pop(name) for name in own}
        options = load(kind, flags, config)
        start_log()
        run(options, config, **given)

    command.__doc__ = run.__doc__
    takes(command, own | flag_parameters(kind))
    return command


def flag_parameters(kind: type[Options]) -> dict[str, Any]:
    """The annotation of `--config`, and of a flag for each option."""
    flags = {key: _flag(key, each) for key, each in kind.model_fields.items() if not is_table(each)}
    return {"config": Annotated[Path | None, _CONFIG]} | flags


def takes(command: Callable[..., None], annotations: dict[str, Any]) -> None:
    """Give a command these parameters, each of which is None unless it is given."""
    command.__annotations__ = annotations
    parameters = (
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for key, annotation in annotations.items()
    )
    command.__signature__ = inspect.Signature(list(parameters))  # type: ignore[attr-defined]


def _flag(key: str, field: FieldInfo) -> Any:
    """Values stay text, so that one model checks those of flags, variables and the file alike."""
    meaning, default = describe(field)
    more = {"none": "", "required": " Required."}.get(default, f" Default: {default}.")
    text = (meaning + more).replace("`", "")
    if field.annotation in (bool, bool | None):
        return Annotated[bool | None, Option(help=text)]
    held: Any = (get_args(field.annotation) or [field.annotation])[0]
    metavar = _UNITS.get(key.rpartition("_")[2]) or _KINDS.get(held, "TEXT")
    return Annotated[str | None, Option(flag_of(key), help=text, metavar=metavar)]
