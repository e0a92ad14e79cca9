"""A site's settings."""

from dataclasses import dataclass


@dataclass(slots=True, frozen=True)
class SiteConfig:
    disk_bytes: int = 10 * 10**9  # for the dataset cache
    report_ms: int = 30_000  # a full report, from which the fleet mends its view
    offers_ms: int = 100  # changed offers wait this long for company
    retry_ms: int = 5000  # an unanswered start, stop or wake is sent again
    boot_ms: int = 180_000  # a board that has not answered by now is passed over
    fetch_ms: int = 6 * 3_600_000  # an attempt whose data has not come by now goes back
    meter_ms: int = 300_000  # energy counters are passed on this often
    local_delay_ms: int = 900_000  # the most that local jobs may cost one fleet instance
    cap_w: int | None = None  # on all its heaters together
