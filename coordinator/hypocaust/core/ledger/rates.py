"""What energy is worth, as the operator states it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

J_PER_KWH = 3_600_000
Rate = Annotated[float, Field(ge=0, le=1e6)]


class Rates(BaseModel):
    """Money for a kWh, in any one currency. What has no rate is stated in energy alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    bill: Rate | None = Field(None, description="What customers pay for their jobs.")
    refund: Rate | None = Field(None, description="What homes get back for their boards' draw.")
    grid: Rate | None = Field(None, description="What a site pays for what it buys.")
    injection: Rate = Field(0, description="What a site gets for what it sells.")
    pool_fee: Rate | None = Field(
        None, description="For carrying one site's surplus to another. Without it there is no pool."
    )
