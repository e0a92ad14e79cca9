"""`hypocaust revoke`: cut a device off, at once and for good."""

from typing import Annotated

import typer

from hypocaust.base.home import Home
from hypocaust.cli.output import Json, print_json
from hypocaust.install.enrol import enrolment
from hypocaust.install.enrol.kits import refresh
from hypocaust.services import registry


def command(
    name: Annotated[
        str,
        typer.Argument(help="A heater, a site, or one login: heater.ID, board.ID.0, household.ID."),
    ],
    as_json: Json = False,
) -> None:
    """Cancel logins, and drop whoever is connected with them. The heater goes on heating."""

    home = Home.find().path
    with registry.editing(home) as fleet:
        site, logins = enrolment.revoke(fleet, name)
    running = refresh(home).running
    if as_json:
        print_json({"revoked": logins, "site": site, "broker_told": running})
        return
    print(f"Revoked {', '.join(logins)}.")
    if site != registry.MAIN_SITE:
        print(f"The broker of {site} drops them within seconds of next reaching the coordinator.")
    elif running:
        print("The broker has been told to drop them.")
    else:
        print(
            "No broker is running on these files. If one runs on a copy, copy them and reload it."
        )
