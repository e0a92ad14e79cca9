"""Gives each GPU's joules to the attempt that it works for, and notices one that will not pause."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hypocaust.board.gpus import Gpus
from hypocaust.wire.work import AttemptId
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_READ_EVERY_S = 0.2  # a reading can take milliseconds
PATIENCE_S = 10.0  # for the kernels that a paused job had already launched


class Holder(NamedTuple):
    id: AttemptId
    speed_pm: int  # 0 while it is paused, or its files are in transit


class GpuMeter:
    def __init__(self, gpus: Gpus) -> None:
        self._gpus = gpus
        self._holders: Mapping[int, Holder] = {}
        self.measured_j: dict[AttemptId, float] = {}  # by NVML itself; whoever reads it empties it
        self._read_s = time.monotonic()
        self._resting_s: dict[
            int, float
        ] = {}  # when each was last seen at rest, or allowed to work

    def sample(self, now_s: float, holders: Mapping[int, Holder]) -> dict[AttemptId | None, float]:
        """The joules since the last reading; None has those of GPUs at rest. `holders` are new."""
        step_s, given = now_s - self._read_s, dict[AttemptId | None, float]()
        if step_s < _READ_EVERY_S and holders == self._holders:
            return given
        for place, gpu in enumerate(self._gpus.all):
            holder = self._holders.get(place)
            speed_pm = holder.speed_pm if holder else 0
            if (joules := (measured_j := gpu.read_j(now_s))) is None:
                joules = self._gpus.gpu_w * step_s * speed_pm / FULL_SPEED_PM
            if holder is None or speed_pm or not gpu.busy:
                self._resting_s[place] = now_s
            working = holder and (speed_pm or self._resting_s.setdefault(place, now_s) < now_s)
            user = holder.id if holder and working else None
            given[user] = given.get(user, 0) + joules
            if user and measured_j:
                self.measured_j[user] = self.measured_j.get(user, 0) + measured_j
        self._holders, self._read_s = dict(holders), now_s
        return given

    def unruly(self) -> Iterator[AttemptId]:
        """Stopping a process does not stop a kernel that never ends. Killing it does."""
        for place, holder in self._holders.items():
            if self._read_s - self._resting_s.get(place, self._read_s) > PATIENCE_S:
                yield holder.id
