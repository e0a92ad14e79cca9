"""A time zone's name, as the POSIX rule that a controller keeps."""

import zoneinfo
from functools import cache
from importlib import resources


def posix_rule(name: str) -> str | None:
    """The rule that closes the zone's file (RFC 8536). None if there is no such zone."""
    zone = _zones().get(name.strip().lower().replace(" ", "_"))
    file = resources.files("tzdata.zoneinfo").joinpath(zone or "")
    return file.read_bytes().splitlines()[-1].decode() if file.is_file() else None


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in zoneinfo.available_timezones()}
