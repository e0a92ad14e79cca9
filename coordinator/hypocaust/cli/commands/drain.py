"""`hypocaust drain`: take a heater or a site out of service."""

import time
from typing import Annotated

from typer import Argument, Option

from hypocaust.base.errors import BadInput
from hypocaust.cli import units
from hypocaust.cli.output import Json, Local, counted, note, print_json, print_table, when
from hypocaust.client.models import Drain
from hypocaust.client.remote import connect
from hypocaust.client.transport import segment

_POLL_S = 0.5


def command(
    heater: Annotated[str | None, Argument(metavar="HEATER", show_default=False)] = None,
    site: Annotated[str | None, Option(help="Drain this whole site instead.")] = None,
    deadline: Annotated[
        str, Option(metavar="TIME", help="What still runs after this long moves elsewhere.")
    ] = "1h",
    wait: Annotated[bool, Option("--wait", help="Return once nothing runs there.")] = False,
    undo: Annotated[bool, Option("--undo", help="Put it back in service.")] = False,
    local: Local = False,
    json: Json = False,
) -> None:
    """Give a heater or a site no more work; its home stays warm. With no name, list drains."""

    within_ms = round(units.seconds("--deadline", deadline, least=0) * 1000)
    name = heater or site
    if (heater and site) or (not name and (wait or undo)):
        raise BadInput("name one heater, or one site with --site")
    path = f"/v1/{'heaters' if heater else 'sites'}/{segment(name or '')}/drain"
    with connect(local) as api:
        if not name:
            drains = list(api.pages("/v1/drains", Drain))
        elif undo:
            api.call("DELETE", path)
            drains = []
        else:
            drains = [asked := api.call("PUT", path, Drain, body={"within_ms": within_ms})]
            if wait and asked.running:
                note(f"waiting for {counted(asked.running, 'instance')}")
            while wait and drains and drains[0].running:
                time.sleep(_POLL_S)
                listed = api.pages("/v1/drains", Drain)
                drains = [d for d in listed if (d.site, d.heater) == (asked.site, asked.heater)]
    if json:
        print_json(drains)
    elif drains:
        rows = ((d.site, d.heater or "(all)", when(d.deadline_ms), d.running) for d in drains)
        print_table(["SITE", "HEATER", "DEADLINE", "RUNNING"], rows)
    else:
        print(f"{name} is in service" if name else "nothing is drained")
