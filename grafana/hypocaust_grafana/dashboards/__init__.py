"""The dashboards. Each module defines DASHBOARD, Grafana's JSON model of one."""

from hypocaust_grafana.dashboards import energy, fleet, heater, scheduler

DASHBOARDS = {
    "fleet": fleet.DASHBOARD,
    "heater": heater.DASHBOARD,
    "scheduler": scheduler.DASHBOARD,
    "energy": energy.DASHBOARD,
}
