"""The base for the options of orders and policies, so that a mistake names its key."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hypocaust.wire.codec import first_problem


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        for name in options:
            if name not in cls.model_fields:
                raise ValueError(f"there is no {name!r}; it has {', '.join(cls.model_fields)}")
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise ValueError(first_problem(error)) from None
