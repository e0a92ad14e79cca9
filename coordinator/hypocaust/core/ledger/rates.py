"""What energy is worth, as the operator states it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

J_PER_KWH = 3_600_000
Rate = Annotated[float, Field(ge=0, le=1e6)]


class Rates(BaseModel):
    """Money for a kWh, in any one currency. What has no rate is stated in energy alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    bill: Rate | None = None  # customers pay it for their jobs
    refund: Rate | None = None  # homes get it back for what their boards drew
    grid: Rate | None = None  # a site pays it for what it buys
    injection: Rate = 0  # and gets this for what it sells
    pool_fee: Rate | None = None  # for carrying one site's surplus to another; None: no pool
