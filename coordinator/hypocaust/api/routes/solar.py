"""Forecasts of each site's PV output, for the policy `solar`."""

from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field

from hypocaust.api.access import Coordinator, Observer, Operator
from hypocaust.api.routes.heaters import Id
from hypocaust.base.errors import BadInput
from hypocaust.client.requests import Body
from hypocaust.formats.forecast import SLOTS_MAX, Forecast, Slot

router = APIRouter(tags=["energy"])


class SolarForecast(Body):
    slots: Annotated[list[Slot], Field(max_length=SLOTS_MAX)]


@router.put("/sites/{id}/solar", status_code=204)
async def put_solar_forecast(_: Operator, parts: Coordinator, id: Id, body: SolarForecast) -> None:
    """It replaces the site's earlier forecast, and the file's. The site need not have reported."""
    try:
        forecast = Forecast(body.slots)
    except ValueError as error:
        raise BadInput(f"slots: {error}") from None
    await parts.solar.give(id, forecast)


@router.get("/sites/{id}/solar")
async def get_solar_forecast(_: Observer, parts: Coordinator, id: Id) -> SolarForecast:
    forecast = parts.solar.feed.forecasts.get(id)
    if forecast is None:
        raise HTTPException(404, f"there is no solar forecast for a site called {id}")
    return SolarForecast(slots=forecast.slots[-SLOTS_MAX:])


@router.delete("/sites/{id}/solar", status_code=204)
async def delete_solar_forecast(_: Operator, parts: Coordinator, id: Id) -> None:
    await parts.solar.withdraw(id)
