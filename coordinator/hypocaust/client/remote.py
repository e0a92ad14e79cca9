"""How commands reach routes that hypocaust.client does not offer."""

import os
from contextlib import suppress
from typing import Any

from hypocaust.base.home import Home
from hypocaust.client.models import Settings
from hypocaust.client.transport import Refused, Transport, Unavailable, find, segment


def connect(local: bool = False) -> Transport:
    return Transport(*find(local))


def stored_settings(heater: str) -> dict[str, Any] | None:
    """The coordinator's copy of a heater's settings, whether or not it is running."""
    try:
        with connect() as api:
            api.call("GET", "/v1/me")
            with suppress(Refused):
                return api.call("GET", f"/v1/heaters/{segment(heater)}/settings", Settings).settings
            return None
    except Unavailable:
        home = Home.find()
        if os.environ.get("HYPOCAUST_URL"):
            raise
        if home.access() is None:
            return None
    from hypocaust.store import database, queries

    with database.looking_at(home.database_in_use()) as connection:
        found = queries.stored_settings(connection, heater)
    return found.settings if found else None
