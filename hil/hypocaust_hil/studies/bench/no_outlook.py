"""The adaptive tank without the coordinator's outlook: it never expects work."""

from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.control.tank import Tank


class NoOutlook(Tank):
    def step(self, view: View, demand: Demand) -> None:
        view.work_pm = 0
        super().step(view, demand)


CONTROL = NoOutlook
