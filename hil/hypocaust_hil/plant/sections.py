"""The strict tables and the bounded numbers that scenarios and the plant's traits are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

Positive = Annotated[float, Field(gt=0, le=1e9)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]
Celsius = Annotated[float, Field(ge=-40, le=90)]
Hour = Annotated[float, Field(ge=0, le=24)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("kind", "demand", "estimates", mode="before", check_fields=False)
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        word = value.strip()
        return word.upper() if len(word) == 1 else word.lower()
