"""A guard that is driven by hand, and readings that vary by the minute."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.guard import Guard

ON = (True, True, 1, True)
OFF = (False, False, 0, False)
HOUR = 60


class Guarded:
    """A guard under a control that wants everything on, the resistance if told."""

    def __init__(self, kind="tank", latched=(), resistance=False, element=None, **config):
        self.guard = Guard(Config({"id": "x", "kind": kind} | config), latched)
        self.guard.roof_mc = 60_000
        self.physics = self.guard.physics
        if element is not None:
            self.physics.element = element
        self.readings = Readings()
        self.readings.linked = True
        self.second = "upper_mc" if kind == "tank" else "sink_mc"
        self.now_ms = 0
        self.resistance = resistance
        self.metered_w = None  # the element's true power, where it has a meter
        self.outputs = OFF

    def tick(self, main, second, boards_w=0, most_w=None, step_s=60):
        self.readings.main_mc = main
        setattr(self.readings, self.second, second)
        if self.metered_w is not None:
            self.readings.resistance_w = self.metered_w * self.outputs[1]
        self.now_ms += round(step_s * 1000)
        self.guard.observe(self.now_ms, self.readings, boards_w, most_w or boards_w)
        outputs = Outputs()
        outputs.resistance, outputs.heat_enable, outputs.boards = self.resistance, True, 31
        self.guard.veto(self.now_ms, outputs)
        self.outputs = outputs.contactor, outputs.resistance, outputs.boards, outputs.heat_enable
        return self.outputs

    def minutes(self, minutes, main, second, boards_w=0, most_w=None):
        """Let each pass. Arguments may vary by minute."""
        for minute in range(minutes + 1):
            self.tick(*[x(minute) if callable(x) else x for x in (main, second, boards_w, most_w)])
            yield minute

    def run(self, *arguments, **more):
        """The minutes for which the element was on."""
        return sum(self.outputs[1] for _ in self.minutes(*arguments, **more))

    def woken(self, main, second):
        """Wait until a fall can no longer be the tail of one from before the start."""
        wanted, self.resistance = self.resistance, False
        self.run(4, main, second)
        self.resistance = wanted
        return self

    def first(self, what, *arguments, **more):
        """The minute at which `what()` changes."""
        before = None
        for minute in self.minutes(*arguments, **more):
            if minute and what() != before:
                return minute
            before = what()
        return None

    def first_fault(self, *arguments, **more):
        """The minute at which the faults change, and to what."""
        minute = self.first(lambda: self.guard.faults, *arguments, **more)
        return minute and (minute, *self.guard.faults)

    def first_rest(self, *arguments, **more):
        return self.first(lambda: self.outputs[1], *arguments, **more)

    def first_pause(self, *arguments, **more):
        return self.first(lambda: self.outputs[3], *arguments, **more)


def heating(**config):
    return Guarded(resistance=True, **config)


def room(**config):
    return Guarded("room", **config)


def noisy(mc):
    return lambda minute: mc + minute % 2 * 62


def rising(mc, mk_a_minute):
    return lambda minute: mc + minute * mk_a_minute


def swinging(mc, by_mk=3000):
    return lambda minute: mc + by_mk * abs(minute % 120 - 60) // 60


def then(minute, before, after):
    return lambda now: before if now < minute else after(now - minute) if callable(after) else after
