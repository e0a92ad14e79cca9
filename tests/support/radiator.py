"""A guard in a radiator whose heat sink follows its power."""

from tests.support.guarded import HOUR, room, swinging

ALARM, DROPPED = "probes-disagree", ("probe-displaced", "probe-lost")


class Heater:
    """A radiator whose heat sink follows its power, in air that drifts a little."""

    def __init__(self, offset_mk=0, full_mk=34_000, lead_mk=0, kept=None, **config):
        self.guarded, self.minute = room(**config), 0
        self.physics, self.guard = self.guarded.physics, self.guarded.guard
        if kept:
            self.physics.offset_mk, self.physics.full_lead_mk, self.physics.seen = kept
        self.offset_mk, self.full_mk, self.lead_mk = offset_mk, full_mk, lead_mk

    def live(self, hours, boards_w, air_mk=0, sink_mk=0):
        """The hour of each change of faults. The probes read off by `air_mk` and `sink_mk`."""
        changes = []
        for minute in range(int(hours * HOUR)):
            air, sink, power_w = (
                x(minute) if callable(x) else x for x in (air_mk, sink_mk, boards_w)
            )
            self.minute += 1
            self.lead_mk += (self.full_mk * power_w / 500 - self.lead_mk) / 30
            self.air_mc = swinging(20_000, 400)(self.minute)
            before = self.guard.faults
            sink_mc = int(self.air_mc + self.offset_mk + self.lead_mk + sink)
            self.guarded.tick(self.air_mc + air, sink_mc, power_w)
            if self.guard.faults != before and self.minute > 1:
                changes.append((round(minute / HOUR), *self.guard.faults))
        return changes


def settled(boards_w=250, **heater):
    heater = Heater(**heater)
    assert heater.live(12, 0) + heater.live(8, 250) + heater.live(12, boards_w) == []
    return heater


def idle(**heater):
    made = Heater(**heater)
    made.live(12, 0)
    return made


def sun(mk, hours=5):
    return lambda minute: mk * max(0, hours * 30 - abs(minute % 1440 - hours * 30)) // (hours * 30)


def sliding(mk):
    return lambda minute: mk * min(minute, 240) // 240
