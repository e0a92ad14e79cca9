"""The fleet's settings."""

from dataclasses import dataclass


@dataclass(slots=True, frozen=True)
class FleetConfig:
    home_site: str = "home"  # the site in this process, where local jobs run
    own: bool = False  # this is a site's own queue, which takes only local jobs
    report_ms: int = 30_000  # how often sites report
    silence_ms: int = 600_000  # a site that is silent for this long has its work granted again
    pending_max: int = 2_000_000  # instances of one account; an array costs one row, however long
