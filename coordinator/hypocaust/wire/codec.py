"""JSON to typed values and back. This is where bounds are enforced."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")


class Malformed(ValueError):
    """The peer's mistake, not ours: count it and carry on."""


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(message: object) -> bytes:
    kind: Any = type(message)
    return adapter(kind).dump_json(message, exclude_defaults=True)


def decode(kind: type[T], payload: bytes | str) -> T:
    key: Any = kind
    try:
        message: T = adapter(key).validate_json(payload)
    except ValidationError as error:
        raise Malformed(first_problem(error)) from None
    return message


def first_problem(error: ValidationError) -> str:
    """One line that names the field and what is wrong with it."""
    problem = error.errors(include_url=False)[0]
    where = ".".join(str(part) for part in problem["loc"])
    text = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {text}" if where else text
