"""Where the electricity went, who had the benefit, and who is owed for it."""

from hypocaust.core.ledger.core import KINDS
from hypocaust_grafana.dashboards.panels import bars, dashboard, lines, stat, table
from hypocaust_grafana.queries import SITES, Json, kwh, over_time, select, sites_over_time

_HOMES_SHOWN = 100
_ACCOUNT = "$tag_account"
_NO_RATE = "In the operator's currency. It is empty until that rate is set."
_REFUND = {"Refunded": kwh("refunded_j"), "Refund": 'sum("refund")'}


def _total(title: str, about: str, unit: str, expression: str, source: str = "energy") -> Json:
    return stat(title, about, unit, select({title: expression}, source, SITES))


DASHBOARD = dashboard(
    "Energy",
    "Accounts, fair-share, refunds and solar. `hypocaust statement` has the figures to pay by.",
    [
        _total("Total", "All electricity in the time range.", "kwatth", kwh("total_j")),
        _total(
            "Jobs", "Work that was kept. An attempt counts when it ends.", "kwatth", kwh("jobs_j")
        ),
        _total("Wasted", "Work that was thrown away.", "kwatth", kwh("wasted_j")),
        _total("Resistance", "Heat that computed nothing.", "kwatth", kwh("resistance_j")),
        _total("Refunds", _NO_RATE, "none", 'sum("refund")'),
        _total("Own solar", "Used at the site that made it.", "kwatth", kwh("own_j"), "solar"),
        bars(
            "Energy by use",
            "In each interval.",
            "kwatth",
            over_time({kind.capitalize(): kwh(f"{kind}_j") for kind in KINDS}, "energy", SITES),
        ),
        bars(
            "Energy by account",
            "Work that was kept, in the whole fleet.",
            "kwatth",
            over_time({"Energy": kwh("jobs_j")}, "account", by="account"),
            alias=_ACCOUNT,
        ),
        table(
            "Accounts",
            "Energy and bill in the time range, and fair-share at its end.",
            select(
                {
                    "Energy": kwh("jobs_j"),
                    "Bill": 'sum("bill")',
                    "Share": 'last("share")',
                    "Usage": 'last("usage")',
                    "Waiting": 'last("waiting")',
                    "Running": 'last("running")',
                },
                "account",
                by='"account"',
            ),
            {"Energy": "kwatth", "Share": "percentunit", "Usage": "percentunit"},
        ),
        lines(
            "Fair-share factor",
            "1 for an account that has used nothing, and 0.5 for one that has used just its share.",
            "none",
            over_time({"Factor": 'mean("factor")'}, "account", by="account"),
            alias=_ACCOUNT,
        ),
        table(
            "Refunds by site",
            "What boards drew in the time range, and its worth.",
            select(_REFUND, "energy", SITES, '"site"'),
            {"Refunded": "kwatth"},
        ),
        table(
            "Largest refunds",
            f"The {_HOMES_SHOWN} heaters whose boards drew most in the time range.",
            select(
                {"Refunded": f'top("Refunded", "heater", {_HOMES_SHOWN})'},
                select({"Refunded": kwh("refunded_j")}, "heater", SITES, '"heater"'),
            ),
            {"Refunded": "kwatth"},
        ),
        lines(
            "Solar power and load",
            "Empty until a site has panels. Outside a simulation, solar power is the forecast's.",
            "watt",
            sites_over_time(
                {
                    "Solar": 'mean("solar_w")',
                    "Load": 'mean("load_w")',
                    "Forecast": 'mean("forecast_w")',
                },
                "solar",
            ),
            dashed=["Forecast"],
        ),
        bars(
            "Where the energy came from",
            "The pool is another site's surplus. Settled every 15 minutes.",
            "kwatth",
            over_time(
                {"Solar": kwh("own_j"), "Pool": kwh("from_pool_j"), "Bought": kwh("bought_j")},
                "solar",
                SITES,
            ),
        ),
    ],
)
