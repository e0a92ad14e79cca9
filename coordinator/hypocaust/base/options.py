"""A service's configuration: flags over the environment over a TOML file over defaults.

The file has one table for each service. Key `power_cap_w` is flag `--power-cap-w` and variable
`HYPOCAUST_POWER_CAP_W`. Paths in the file are relative to the file.
"""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from hypocaust.base.errors import BadInput
from hypocaust.formats.textfile import read_toml

SERVICES = ("serve", "site", "agent")
_PREFIX = "HYPOCAUST_"
_SECRETS = re.compile(r"(?<=://)[^\s']+|hyp_[\w-]+")


class Options(BaseModel):
    """The base of each service's options. Declare anything that holds a password as SecretStr."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


T = TypeVar("T", bound=Options)


def load(kind: type[T], service: str, flags: Mapping[str, object], file: Path | None = None) -> T:
    """A flag that is None was not given. Without `file`, $HYPOCAUST_CONFIG is read if it is set."""
    if file is None and (named := os.environ.get(_PREFIX + "CONFIG")):
        file = Path(named)
    values = _table(file, service, kind.model_fields) if file else {}
    origins = {name: f"{file}: [{service}] {name}" for name in values}
    from_file = set(values)
    for name, value in values.items():
        if isinstance(value, bool) and kind.model_fields[name].annotation is not bool:
            raise BadInput(f"{origins[name]}: this is not true or false; give it a value")
    for name in kind.model_fields:
        if (flag := flags.get(name)) is not None:
            values[name], origins[name] = flag, _flag(name)
        elif text := os.environ.get(_PREFIX + name.upper()):
            values[name], origins[name] = text, _PREFIX + name.upper()
        else:
            continue
        from_file.discard(name)
    try:
        options = kind.model_validate(values)
    except ValidationError as error:
        raise BadInput(_explain(error, kind, service, origins)) from None
    paths = {
        name: (file.parent if file and name in from_file else Path()) / value.expanduser()
        for name, value in options
        if isinstance(value, Path)
    }
    return options.model_copy(update=paths)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _table(file: Path, service: str, known: Iterable[str]) -> dict[str, Any]:

    try:
        document = read_toml(file)
    except BadInput as error:  # it quotes the line, which may hold a secret
        raise BadInput(_SECRETS.sub("***", str(error))) from None
    for name, table in document.items():
        if name not in SERVICES or not isinstance(table, dict):
            tables = ", ".join(f"[{each}]" for each in SERVICES)
            raise BadInput(f"{file}: {name!r} is not one of the tables {tables}; put keys in one")
    values = {name.replace("-", "_"): value for name, value in document.get(service, {}).items()}
    for name in values.keys() - known:
        near = difflib.get_close_matches(name, known, 1)
        mend = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(known)}"
        raise BadInput(f"{file}: [{service}] has no key {name!r}; {mend}")
    return values


def _explain(
    error: ValidationError, kind: type[Options], service: str, origins: Mapping[str, str]
) -> str:
    """Name the setting's source, never its value: it may be a secret."""
    problem = error.errors(include_url=False)[0]
    text = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return text
    name = str(problem["loc"][0])
    if problem["type"] == "missing":
        return (
            f"{_flag(name)} is needed; give the flag, set {_PREFIX}{name.upper()}, "
            f"or put {name} under [{service}] in the file named by --config"
        )
    if problem["type"] == "string_pattern_mismatch":
        text = kind.model_fields[name].description or text
    within = "".join(f".{part}" for part in problem["loc"][1:] if isinstance(part, str))
    return f"{origins.get(name, _flag(name))}{within}: {text}"
