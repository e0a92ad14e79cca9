"""What a comparison runs: every mix of some policies, orders and controls, on the same seeds."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated

from pydantic import BaseModel, Field

from hypocaust.base.errors import BadInput
from hypocaust_hil.scenario.model import Scenario, changed

AXES = ("policy", "order", "control")
RUNS_MAX = 10_000


class Plan(BaseModel):
    """An empty list leaves the scenario's own choice. Seeds count up from the scenario's."""

    policy: list[str] = []
    order: list[str] = []
    control: list[str] = []
    seeds: Annotated[int, Field(ge=1)]

    def variants(self, scenario: Scenario) -> list[Scenario]:
        mixes = list(product(*(getattr(self, axis) or [getattr(scenario, axis)] for axis in AXES)))
        if len(mixes) * self.seeds > RUNS_MAX:
            raise BadInput(
                f"that makes {len(mixes) * self.seeds:,} runs, and the most is {RUNS_MAX:,};"
                " split them with --seed and --seeds"
            )
        variants = [changed(scenario, dict(zip(AXES, mix, strict=True))) for mix in mixes]
        return [each for k, each in enumerate(variants) if each not in variants[:k]]  # rla and RLA

    def relocated(self, places: Mapping[str, str]) -> "Plan":
        moved = {axis: [places.get(name, name) for name in getattr(self, axis)] for axis in AXES}
        return self.model_copy(update=moved)
