"""Loads a service's options: flags over the environment over a TOML file over defaults."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from hypocaust.base.errors import BadInput
from hypocaust.base.options import PREFIX, Options, flag_of, variable_of
from hypocaust.formats.textfile import read_toml

_TABLES = ("serve", "site", "agent", "heat")
_SECRETS = re.compile(r"(?<=://)[^\s']+|hyp_[\w-]+|(?<=['\"]secret)\W.*(?=; )")
_ENVIRONMENT = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, enable_decoding=False)

T = TypeVar("T", bound=Options)


def load(kind: type[T], flags: Mapping[str, object], file: Path | None = None) -> T:
    """A flag that is None was not given. A path in the file is relative to the file."""
    # Only here are options settings, so that those which the demo builds ignore the environment.
    settings = type(kind.__name__, (kind, BaseSettings), {"model_config": _ENVIRONMENT})
    from_flags = {key: value for key, value in flags.items() if value is not None}
    from_variables = EnvSettingsSource(settings)()
    from_file = _table(file, kind) if file else {}
    origins = (
        {key: f"{file}: [{kind.table}] {key}" for key in from_file}
        | {key: variable_of(key) for key in from_variables}
        | {key: flag_of(key) for key in from_flags}
    )
    try:
        options = kind.model_validate(from_file | from_variables | from_flags)
    except ValidationError as error:
        raise BadInput(_explain(error, kind.table, origins)) from None
    beside_file = from_file.keys() - from_variables - from_flags.keys()
    paths = {
        key: (file.parent if file and key in beside_file else Path()) / value.expanduser()
        for key, value in options
        if isinstance(value, Path)
    }
    return options.model_copy(update=paths)


def _table(file: Path, kind: type[Options]) -> dict[str, Any]:
    try:
        document = read_toml(file)
    except BadInput as error:  # it quotes the line, which may hold a secret
        raise BadInput(_SECRETS.sub("***", str(error))) from None
    for name, table in document.items():
        if name not in _TABLES or not isinstance(table, dict):
            tables = ", ".join(f"[{each}]" for each in _TABLES)
            raise BadInput(f"{file}: {name!r} is not one of the tables {tables}; put keys in one")
    values = {key.replace("-", "_"): value for key, value in document.get(kind.table, {}).items()}
    fields, where = kind.model_fields, f"{file}: [{kind.table}]"
    for key, value in values.items():
        if key not in fields:
            near = difflib.get_close_matches(key, fields, 1)
            mend = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(fields)}"
            raise BadInput(f"{where} has no key {key!r}; {mend}")
        if isinstance(value, bool) and fields[key].annotation not in (bool, bool | None):
            raise BadInput(f"{where} {key}: this is not true or false; give it a value")
    return values


def _explain(error: ValidationError, table: str, origins: Mapping[str, str]) -> str:
    """Name the option's source, never its value: it may be a secret."""
    problem = error.errors(include_url=False)[0]
    text = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return text
    key = str(problem["loc"][0])
    if problem["type"] == "missing":
        return (
            f"{flag_of(key)} is needed; give the flag, set {variable_of(key)}, "
            f"or put {key} under [{table}] in the file named by --config"
        )
    within = "".join(f".{part}" for part in problem["loc"][1:] if isinstance(part, str))
    return f"{origins[key]}{within}: {text}"
