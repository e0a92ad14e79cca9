"""One heater, as its controller reports it."""

from hypocaust_grafana.dashboards.panels import bars, dashboard, lines, stat, table
from hypocaust_grafana.queries import HEATER, POWERS, Columns, Json, over_time, select


def _latest(title: str, about: str, unit: str, field: str, red_from: float | None = None) -> Json:
    return stat(title, about, unit, select({title: f'last("{field}")'}, "heater", HEATER), red_from)


def _history(columns: Columns) -> str:
    return over_time(columns, "heater", HEATER)


DASHBOARD = dashboard(
    "Heater",
    "Temperatures against the target, power, speed, draws and hygiene.",
    [
        _latest("Temperature", "The main probe's last reading.", "celsius", "temp_c"),
        _latest("Target", "After the schedule and the mode.", "celsius", "target_c"),
        _latest("Last heard", "How long before the end of the range.", "s", "age_s", 300),
        _latest("Usable hot water", "Tanks only: the controller's estimate.", "litre", "usable_l"),
        _latest("Since disinfection", "Tanks only.", "s", "hygiene_age_s"),
        _latest("Reboots", "In the last hour.", "none", "reboots", 4),
        lines(
            "Temperatures",
            "A tank's main probe is the lower one.",
            "celsius",
            _history(
                {
                    "Main probe": 'mean("temp_c")',
                    "Upper probe": 'mean("upper_c")',
                    "Heat sink": 'mean("sink_c")',
                    "Target": 'mean("target_c")',
                }
            ),
            dashed=["Target"],
            width=24,
        ),
        lines(
            "Power",
            "What the boards and the resistance draw, under what the controller wants.",
            "watt",
            _history(POWERS),
            stacked=True,
            dashed=["Wanted"],
        ),
        lines(
            "Speed",
            "The mean of the speeds that the boards are allowed.",
            "percentunit",
            _history({"Speed": 'mean("speed")'}),
        ),
        bars(
            "Draws",
            "Tanks only: hot water taken in each interval, as the controller infers it.",
            "litre",
            _history({"Drawn": 'sum("drawn_l")'}),
        ),
        lines(
            "Hot water in store",
            "Tanks only: the least in each interval.",
            "litre",
            _history({"Usable": 'min("usable_l")'}),
        ),
        lines(
            "Hygiene",
            "Tanks only: the time since the tank was last held at its disinfection temperature.",
            "s",
            _history({"Since disinfection": 'max("hygiene_age_s")'}),
        ),
        table(
            "Faults",
            "The controller's own names for what it last reported in the time range.",
            select({"Faults": 'last("faults")'}, "heater", f"{HEATER} AND \"faults\" != ''"),
            width=4,
        ),
        table(
            "Alarms",
            "Every alarm in the time range. Active is 0 if it has ended.",
            select({"Active": 'last("active")'}, "alarm", HEATER, '"alarm"'),
            width=8,
        ),
        lines(
            "Controller's free heap",
            "The least in each interval, after a collection. Under 8 kB it may restart.",
            "bytes",
            _history({"Free": 'min("free_bytes")'}),
            width=24,
        ),
    ],
    one_heater=True,
)
