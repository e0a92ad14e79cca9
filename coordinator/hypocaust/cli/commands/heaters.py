"""`hypocaust heaters`: show each heater's latest report."""

import time
from typing import Annotated

from typer import Argument, Option

from hypocaust.cli.output import Json, Local, note, print_json, print_table
from hypocaust.cli.units import celsius, span
from hypocaust.client.models import Drain, Heater
from hypocaust.client.remote import connect
from hypocaust.client.transport import segment


def command(
    names: Annotated[list[str] | None, Argument(metavar="HEATER", show_default=False)] = None,
    site: Annotated[str | None, Option(help="Only those at this site.")] = None,
    local: Local = False,
    json: Json = False,
) -> None:
    """List heaters with their temperature, power and faults."""

    with connect(local) as api:
        found = [api.call("GET", f"/v1/heaters/{segment(name)}", Heater) for name in names or ()]
        found = found or list(api.pages("/v1/heaters", Heater, {"site": site}))
        drained = {(each.site, each.heater) for each in api.pages("/v1/drains", Drain)}
    if json:
        print_json(found)
    elif not found:
        note("no heater has reported")
    else:
        headers = "HEATER SITE KIND STATE MODE TEMP TARGET SPEED BOARDS RESISTANCE FAULTS"
        headers += " SLOWED-BY METERED-BY LINE"
        print_table(headers.split(), (_row(heater, drained) for heater in found))


def _row(heater: Heater, drained: set[tuple[str, str | None]]) -> list[str]:
    if not heater.online:
        state = f"silent {span(max(1, time.time() - heater.seen_ms / 1000))}"
    elif (heater.site, None) in drained or (heater.site, heater.id) in drained:
        state = "drained"
    else:
        state = "asking" if heater.asking else "online"
    return [
        *(heater.id, heater.site, heater.kind, state, heater.mode),
        *(_temperature(heater), celsius(heater.target_mc), f"{heater.speed_pm / 10:.0f}%"),
        *(f"{heater.boards_w} W", f"{heater.resistance_w} W", ",".join(heater.faults)),
        *(_of_boards(heater, name) for name in ("slowed_by", "metered_by", "line")),
    ]


def _temperature(heater: Heater) -> str:
    """A tank's water leaves at the top, and every draw cools the bottom."""
    if heater.upper_mc is not None:
        return f"{celsius(heater.upper_mc)} top"
    return celsius(heater.temp_mc) + " bottom" * (
        heater.kind == "tank" and heater.temp_mc is not None
    )


def _of_boards(heater: Heater, name: str) -> str:
    """One word if all its boards agree, or else each board's."""
    words = {each.board: str(getattr(each, name)) for each in heater.boards}
    if len(set(words.values())) == 1:
        return words.popitem()[1]
    return ",".join(f"{board}:{word}" for board, word in words.items())
