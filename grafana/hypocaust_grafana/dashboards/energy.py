"""Where the electricity went, who had the benefit, and who is owed for it."""

from hypocaust_grafana.dashboards.panels import bars, dashboard
from hypocaust_grafana.queries import SITES, kwh, over_time

_USES = {
    use.capitalize(): kwh(f"{use}_j") for use in ("jobs", "wasted", "filler", "idle", "resistance")
}

DASHBOARD = dashboard(
    "Energy",
    "Accounts, fair-share, refunds and solar.",
    [bars("Energy by use", "In each interval.", "kwatth", over_time(_USES, "energy", SITES))],
)
