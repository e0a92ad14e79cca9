"""The base of each service's options.

A field is at once a key of the file, a variable, a flag and a row of the configuration reference.
Its description is the help. Where the default is not a plain value, it ends with "Default: ...".
"""

import sys
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic.fields import FieldInfo

from hypocaust.base.errors import Failure
from hypocaust_firmware.wire.topics import NAME_MAX, is_name

PREFIX = "HYPOCAUST_"
SERVE_PORT, SITE_PORT = 8470, 8471  # of their APIs, unless another is given


class Options(BaseModel):
    """A service's options. Declare anything that holds a password as SecretStr."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    table: ClassVar[str]  # its name in the file, which is also its command's


class LinuxOptions(Options):
    """Those of a service that runs jobs. Even their defaults come from Linux's own calls."""

    @model_validator(mode="before")
    @classmethod
    def _on_linux(cls, values: object) -> object:
        if not sys.platform.startswith("linux"):
            raise Failure(f"`{cls.table}` runs only on Linux")
        return values


def flag_of(key: str) -> str:
    return "--" + key.replace("_", "-")


def variable_of(key: str) -> str:
    return PREFIX + key.upper()


def is_table(field: FieldInfo) -> bool:
    """Whether the option has keys of its own, which only the file can give."""
    kind: Any = get_origin(field.annotation) or field.annotation
    return isinstance(kind, type) and issubclass(kind, dict | BaseModel)


def describe(field: FieldInfo) -> tuple[str, str]:
    """An option's meaning, and its default in words."""
    meaning, _, worded = (field.description or "").partition(" Default: ")
    if field.is_required():
        return meaning, "required"
    if field.default_factory or field.default in (None, ()) or is_table(field):
        return meaning, worded.removesuffix(".") or "none"
    return meaning, str(field.default).lower()


def checked(is_good: Callable[[str], object], mend: str) -> AfterValidator:
    """A check whose refusal says what to write, where pydantic's would quote a pattern."""

    def check(text: str) -> str:
        if not is_good(text):
            raise ValueError(mend)
        return text

    return AfterValidator(check)


Name = Annotated[str, checked(is_name, f"a name is 1 to {NAME_MAX} letters, digits, - and _")]
