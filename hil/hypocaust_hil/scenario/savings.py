"""A scenario's `[savings]`: what is assumed in setting a run against other ways to heat."""

from typing import Annotated

from pydantic import Field

from hypocaust.core.ledger.rates import Rate, Rates
from hypocaust_hil.plant.sections import Section

# docs/guides/savings.md credits every default.
_HOME_PRICE, _BUSINESS_PRICE = 0.285, 0.20

Intensity = Annotated[float, Field(ge=0, le=2000)]


class Assumptions(Section):
    home_price: Rate | None = None  # for a kWh
    data_centre_price: Rate | None = None
    grid_g_per_kwh: Intensity = 253  # of CO2
    data_centre_g_per_kwh: Intensity | None = None
    pue: Annotated[float, Field(ge=1, le=5)] = 1.58
    cop: Annotated[float, Field(ge=1, le=10)] = 2.8
    board_efficiency: Annotated[float, Field(gt=0, le=10)] = 1  # work a kWh, over a data centre's
    heating_days: Annotated[float, Field(gt=0, le=365)] = 180  # of a room's year

    def settled(self, rates: Rates) -> dict[str, float]:
        """Every value. What is left out follows what is given, so one currency holds throughout."""
        home_price = next(p for p in (self.home_price, rates.grid, _HOME_PRICE) if p is not None)
        implied = {
            "home_price": home_price,
            "data_centre_price": home_price * _BUSINESS_PRICE / _HOME_PRICE,
            "data_centre_g_per_kwh": self.grid_g_per_kwh,
        }
        return {name: implied[name] if value is None else value for name, value in self}
