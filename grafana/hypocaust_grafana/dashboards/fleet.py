"""Is the heat useful, is it enough, and which heaters need someone?"""

from hypocaust_grafana.dashboards.panels import dashboard, lines, stat, table
from hypocaust_grafana.queries import POWERS, SITES, over_time, select, sites_now, sites_over_time

_USEFUL = {"Useful share": 'sum("jobs_j") / sum("total_j")'}
_USEFUL_MEANS = "The part of all electricity that went into work that was kept."
_EACH_ALARM = '"site", "heater", "alarm"'

ALARMS = table(
    "Offline or faulty",
    "Alarms that stand at the end of the time range. A silent heater keeps those it had.",
    select(
        {"Active": 'last("active")'},
        select({"active": 'last("active")'}, "alarm", SITES, _EACH_ALARM),
        '"active" > 0',
        _EACH_ALARM,
    ),
)
DEMAND = lines(
    "Heat wanted and given",
    "What the controllers ask for, over what boards and resistances draw.",
    "watt",
    sites_over_time(POWERS),
    stacked=True,
    dashed=["Wanted"],
)
TELEMETRY = lines(
    "Telemetry",
    "Points that wait for InfluxDB, and those lost since the coordinator started.",
    "short",
    over_time(
        {"Buffered": 'max("buffered")', "Dropped": 'max("dropped")', "Rejected": 'max("rejected")'},
        "telemetry",
    ),
    width=6,
)

DASHBOARD = dashboard(
    "Fleet",
    "Useful share, demand against supply, and what is offline or faulty.",
    [
        stat("Useful share", _USEFUL_MEANS, "percentunit", select(_USEFUL, "energy", SITES)),
        stat("Online", "Heaters that report.", "none", sites_now({"Online": 'last("online")'})),
        stat(
            "Silent",
            "Heaters that are enrolled, or were heard before, and do not report.",
            "none",
            sites_now({"Silent": 'last("heaters") - last("online")'}),
            red_from=1,
        ),
        stat(
            "With alarms",
            "Heaters with one alarm or more.",
            "none",
            sites_now({"With alarms": 'last("alarmed")'}),
            red_from=1,
        ),
        stat(
            "Computing", "The boards' draw.", "watt", sites_now({"Computing": 'last("boards_w")'})
        ),
        stat(
            "Resistance",
            "Heat that computes nothing.",
            "watt",
            sites_now({"Resistance": 'last("resistance_w")'}),
        ),
        DEMAND,
        lines(
            "Cores offered and running",
            "A gap between the two is heat that more work could have given.",
            "none",
            sites_over_time({"Running": 'mean("running")', "Offered": 'mean("slots")'}),
            dashed=["Offered"],
        ),
        ALARMS,
        lines(
            "Useful share over time",
            _USEFUL_MEANS + " An attempt counts when it ends.",
            "percentunit",
            over_time(_USEFUL, "energy", SITES),
        )
        | {"interval": "3h"},
        table(
            "Sites",
            "At the end of the time range.",
            select(
                {
                    "Heaters": 'last("heaters")',
                    "Online": 'last("online")',
                    "With alarms": 'last("alarmed")',
                    "Cores": 'last("cores")',
                    "Computing": 'last("boards_w")',
                    "Resistance": 'last("resistance_w")',
                },
                "site",
                SITES,
                '"site"',
            ),
            {"Computing": "watt", "Resistance": "watt"},
        ),
        lines(
            "Heaters in trouble",
            "The most in each interval.",
            "none",
            sites_over_time(
                {"Silent": 'max("heaters") - min("online")', "With alarms": 'max("alarmed")'}
            ),
            width=6,
        ),
        TELEMETRY,
    ],
)
