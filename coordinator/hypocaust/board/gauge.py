"""Measures what a real board has drawn, after the fact, and says whose it was."""

import time
from collections.abc import Mapping

from hypocaust.board.filler import Filler
from hypocaust.board.instruments import find_wattmeter
from hypocaust.board.lasting import LastingFiller
from hypocaust.board.options import AgentOptions
from hypocaust.board.process import ProcessTree
from hypocaust.board.shares import Shares
from hypocaust.core.agent import events as e
from hypocaust.wire.work import AttemptId, Source
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

User = AttemptId | Filler | LastingFiller
Counted = ProcessTree | Filler | LastingFiller

_SILENT_S = 5
_LAG_J = 1000  # more is not the two instruments being out of step, and is not carried over


class Gauge:
    """Without a wattmeter, the model is fed CPU time: a job that sleeps heats nothing."""

    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        self._wattmeter = find_wattmeter(options.sysfs, options.hwmon, options.rapl_rest_w)
        self.source: Source = self._wattmeter.source if self._wattmeter else "model"
        self._sampled_s = self._averaged_s = self._read_s = time.monotonic()
        self._shares: Shares[User] = Shares(self._sampled_s)
        self._trees: dict[User, Counted] = {}
        self._on_cores: set[User] = set()
        self._clock_pm = FULL_SPEED_PM
        self._drawn_j = 0.0
        self._twice_j = 0.0  # of the GPUs', that a sensor on the supply has counted or soon will
        if self._wattmeter:
            self._wattmeter.read_j(self._sampled_s)

    @property
    def instrument(self) -> Source:
        """As `source`, but a reading or two may be missed."""
        answers = self._sampled_s < self._read_s + _SILENT_S
        return self._wattmeter.source if self._wattmeter and answers else "model"

    def sample(self, trees: Mapping[User, Counted], on_cores: set[User], clock_pm: int) -> None:
        """Close the time since the last sample, and take note of how things stand from now on.

        Call it at every change, and often in between. `on_cores` leaves out the paused, and those
        whose files are in transit.
        """
        options, shares, now_s = self._options, self._shares, time.monotonic()
        joules = self._wattmeter.read_j(now_s) if self._wattmeter else None
        self.source = self._wattmeter.source if self._wattmeter and joules is not None else "model"
        if joules is not None:
            self._read_s = now_s
        if joules is not None and self.source == "hwmon":
            twice_j = min(joules, self._twice_j)
            joules, self._twice_j = joules - twice_j, self._twice_j - twice_j
        core_w = options.core_w * (self._clock_pm / FULL_SPEED_PM) ** options.power_exponent
        for user, tree in self._trees.items():
            cpu_s = shares.count(user, tree.counted_s or now_s, tree.cpu_ms / 1000)
            if joules is None:
                shares.give(user, cpu_s * core_w)
                self._drawn_j += cpu_s * core_w
        if joules is None:
            joules = options.idle_w * (now_s - self._sampled_s)
        shares.drew(now_s, joules, self._on_cores)
        for user in self._trees.keys() - trees.keys():
            shares.leave(user)
        self._drawn_j += joules
        self._trees, self._on_cores = dict(trees), on_cores
        self._clock_pm, self._sampled_s = clock_pm, now_s

    def add_gpus(self, joules: Mapping[AttemptId | None, float]) -> None:
        """RAPL and the model leave GPUs out. A sensor on the board's supply does not."""
        for user, user_j in joules.items():
            self._shares.give(user, user_j)
        drawn_j = sum(joules.values())
        self._drawn_j += drawn_j
        if joules and self.source == "hwmon":
            self._twice_j = min(self._twice_j, _LAG_J) + drawn_j

    def used(self) -> e.Used:
        """What has been shared out since the last call."""
        used = e.Used(self.source)
        for user, joules in self._shares.take().items():
            if user is None:
                used.idle_j += joules
            elif isinstance(user, Filler | LastingFiller):
                used.filler_j += joules
            else:
                used.attempts_j[user] = joules
        return used

    def measured(self) -> e.Measured:
        """The mean power since the last call."""
        power_w = self._drawn_j / max(self._sampled_s - self._averaged_s, 1e-3)
        self._drawn_j, self._averaged_s = 0.0, self._sampled_s
        return e.Measured(power_w, self.source)
