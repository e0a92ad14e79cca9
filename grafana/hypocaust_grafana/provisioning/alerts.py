"""Grafana's alert rules. Each says what to do.

The coordinator decides a heater's alarms and writes a 0 when one ends. A rule takes the last word
of the past day, so that no gap in the data can resolve an alert.
"""

from dataclasses import dataclass

from hypocaust.core.telemetry.alarms import Alarm
from hypocaust_grafana.dashboards import DASHBOARDS, fleet, scheduler
from hypocaust_grafana.queries import DATASOURCE, Json, select, target

FOLDER = "Hypocaust"
_HOUR_S = 3600
_DAY_S = 86_400
_EXPRESSION = {"type": "__expr__", "uid": "__expr__"}
# .Labels is $labels, spelt so that no version of Grafana takes it for an environment variable.
_HEATER = "Heater {{ .Labels.heater }} at {{ .Labels.site }}"


@dataclass(frozen=True)
class Rule:
    name: str
    severity: str
    summary: str
    action: str
    query: str
    window_s: int
    panel: Json
    test: tuple[str, float] = ("gt", 0)
    pending: str = "0s"
    needs_data: bool = False


def _alarm(alarm: Alarm, severity: str, summary: str, action: str, pending: str = "0s") -> Rule:
    query = select(
        {"active": 'last("active")'}, "alarm", f"\"alarm\" = '{alarm}'", '"site", "heater"'
    )
    summary = f"{_HEATER} {summary}"
    return Rule(
        alarm.value, severity, summary, action, query, _DAY_S, fleet.ALARMS, pending=pending
    )


RULES = [
    _alarm(
        Alarm.OVER_TEMPERATURE,
        "critical",
        "is too hot, and has cut its own power",
        "Call the household: the water may scald. If the heater is silent or still warming, have "
        "it switched off at its breaker. Find the cause, then clear the fault with its button.",
    ),
    _alarm(
        Alarm.STUCK_RELAY,
        "critical",
        "warms with its outputs off, and has opened its contactor",
        "Have it switched off at its breaker. Check for another source of heat, then replace the "
        "relay, and clear the fault with its button.",
    ),
    _alarm(
        Alarm.SENSOR_FAULT,
        "warning",
        "does not trust a probe",
        "`hypocaust heaters` names the fault. Check the probe's wiring and that it sits in its "
        "pocket; for heat-without-rise, look for a dead element or a running tap too. "
        "With no reading, heat stops.",
        pending="2m",
    ),
    _alarm(
        Alarm.TOO_COLD,
        "critical",
        "has been well below its target for three hours",
        "Look at its power on the heater dashboard. With none, look for a fault, a site's power "
        "cap or dead boards. At full power, look for an open window or a running tap.",
    ),
    _alarm(
        Alarm.OFFLINE,
        "warning",
        "has been silent for five minutes",
        "If the whole site is silent, check its broker and link. If not, check this heater's power "
        "and Wi-Fi: a controller that has only lost its link still heats. If it has been taken "
        "away, `hypocaust revoke` it.",
    ),
    _alarm(
        Alarm.REBOOT_LOOP,
        "warning",
        "has started four times within an hour",
        "If this began with an update, stop the rollout. Otherwise check the controller's power "
        "supply, and read its serial console.",
    ),
    _alarm(
        Alarm.HYGIENE_OVERDUE,
        "warning",
        "is overdue for disinfection",
        "The tank has not held its disinfection temperature. Check its resistance, its lower probe "
        "and the site's power cap, and tell the household.",
    ),
    _alarm(
        Alarm.OTHER_FAULT,
        "warning",
        "reports a fault",
        "`hypocaust heaters` names it. After settings-reset, set the household's settings again. "
        "After flash-failed, replace the controller. After board-silent, check that board's relay "
        "and that it starts when its power returns.",
        pending="2m",
    ),
    Rule(
        "starvation",
        "warning",
        "Heaters at {{ .Labels.site }} have asked for work for an hour and had none",
        "Homes stay warm, but their heat computes nothing. If the queue is empty, find more work. "
        "If not, `hypocaust jobs` says why each job waits.",
        select({"starved": 'mean("starved")'}, "site", by='"site"'),
        _HOUR_S,
        fleet.DEMAND,
        ("gt", 0.95),
        pending="5m",
    ),
    Rule(
        "job-starved",
        "warning",
        "A job has waited for a day without beginning",
        "`hypocaust jobs` says why: it may need more memory or disk than any heater has, or its "
        "account may be far over its share. Mend that, or cancel it.",
        select({"wait": 'last("longest_wait_s")'}, "queue"),
        _HOUR_S,
        scheduler.QUEUE,
        ("gt", _DAY_S),
    ),
    Rule(
        "telemetry-lost",
        "critical",
        "Nothing has come from the coordinator for 15 minutes, so no new alarm can be seen",
        "Check that `hypocaust serve` and InfluxDB run. The status page and the coordinator's log "
        "give InfluxDB's answer. Heaters regulate by themselves meanwhile.",
        select({"samples": 'count("written")'}, "telemetry"),
        900,
        fleet.TELEMETRY,
        ("lt", 1),
        needs_data=True,
    ),
    Rule(
        "points-lost",
        "warning",
        "Some telemetry never reached InfluxDB",
        "Graphs have a gap. Dropped points mean that InfluxDB was away or slow for longer than the "
        "buffer lasts. For rejected ones, the coordinator's log gives InfluxDB's reason.",
        select(
            {"lost": 'last("dropped") + last("rejected") - first("dropped") - first("rejected")'},
            "telemetry",
        ),
        _HOUR_S,
        fleet.TELEMETRY,
    ),
]


def alert_rules() -> Json:
    rules = [_provisioned(rule) for rule in RULES]
    group = {"orgId": 1, "name": "hypocaust", "folder": FOLDER, "interval": "1m", "rules": rules}
    return {"apiVersion": 1, "groups": [group]}


def _provisioned(rule: Rule) -> Json:
    comparison, limit = rule.test
    (home,) = (each for each in DASHBOARDS.values() if rule.panel in each["panels"])
    models: list[Json] = [
        target(rule.query, alias=""),
        {"refId": "B", "type": "reduce", "expression": "A", "reducer": "last"},
        {
            "refId": "C",
            "type": "threshold",
            "expression": "B",
            "conditions": [{"evaluator": {"type": comparison, "params": [limit]}}],
        },
    ]
    return {
        "uid": f"hypocaust-{rule.name}",
        "title": rule.name.replace("-", " ").capitalize(),
        "condition": "C",
        "data": [
            {
                "refId": model["refId"],
                "datasourceUid": (DATASOURCE if "query" in model else _EXPRESSION)["uid"],
                "relativeTimeRange": {"from": rule.window_s, "to": 0},
                "model": {"datasource": _EXPRESSION} | model,
            }
            for model in models
        ],
        "dashboardUid": home["uid"],
        "panelId": rule.panel["id"],
        "noDataState": "Alerting" if rule.needs_data else "OK",
        "execErrState": "Alerting" if rule.needs_data else "KeepLast",
        "for": rule.pending,
        "annotations": {"summary": rule.summary, "description": rule.action},
        "labels": {"severity": rule.severity},
    }
