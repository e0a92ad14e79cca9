"""Forecasts of each site's PV output, for the policy `solar`."""

from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field

from hypocaust.api.access import Observer, Operator, Services
from hypocaust.api.routes.heaters import Id
from hypocaust.base.errors import BadInput
from hypocaust.client.requests import Body
from hypocaust.formats.forecast import SLOTS_MAX, Forecast, Slot
from hypocaust.services.solar import SolarService

router = APIRouter(tags=["energy"])


class SolarForecast(Body):
    slots: Annotated[list[Slot], Field(max_length=SLOTS_MAX)]


@router.put("/sites/{id}/solar", status_code=204)
async def put_solar_forecast(backend: Services, _: Operator, id: Id, body: SolarForecast) -> None:
    """It replaces the site's earlier forecast, and the file's. The site need not have reported."""
    try:
        forecast = Forecast(body.slots)
    except ValueError as error:
        raise BadInput(f"slots: {error}") from None
    await backend.part(SolarService).give(id, forecast)


@router.get("/sites/{id}/solar")
async def get_solar_forecast(backend: Services, _: Observer, id: Id) -> SolarForecast:
    forecast = backend.part(SolarService).forecasts.get(id)
    if forecast is None:
        raise HTTPException(404, f"there is no solar forecast for a site called {id}")
    return SolarForecast(slots=forecast.slots[-SLOTS_MAX:])


@router.delete("/sites/{id}/solar", status_code=204)
async def delete_solar_forecast(backend: Services, _: Operator, id: Id) -> None:
    await backend.part(SolarService).withdraw(id)
