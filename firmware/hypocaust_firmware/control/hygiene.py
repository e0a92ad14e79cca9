"""Disinfection: the coldest probe must stay hot for a whole hold, once in each period.

Any hold counts, whatever heated the water. As the period runs out, computing is invited to make
one, and then the backup heat makes sure of it. The lower probe vouches for a hold only if it has
moved during it, and lately, since one that has stuck at 61 C would vouch for ever.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import View

_ABOVE_MK = 500  # past the hold's temperature, so that the water stays over it
_APART_MK = 2000  # two probes that are each good to 1 K
_NEARLY_MK = 3000
_NOISE_MK = 150
_LIVELY_MS = 1_800_000  # a move vouches for a hold, and for this much longer
_QUIET_S = 12 * 3600  # time for a spell without draws to come round
_GAP_MS = 180_000  # a hold is broken if the probes go unread for this long


class Hygiene:
    def __init__(self, config: Config) -> None:
        self.age_s = 0  # since the last hold, or since the heater was installed
        self.held_s: int | None = None  # the same, as a date, to see through a power cut
        self.invited = self.forced = self.overdue = False
        self.aim_mc = 0
        self._config = config
        self._dated = False
        self._reviewed_ms: int | None = None
        self._hot_since_ms: int | None = None
        self._level_mc = self._lively_ms = (
            0  # where the probe last moved to; until when that counts
        )

    def grow_older(self, view: View, stopped: bool) -> None:
        now_ms = view.now_ms
        before_ms = now_ms if self._reviewed_ms is None else self._reviewed_ms
        self._reviewed_ms = now_ms
        self.age_s += now_ms // 1000 - before_ms // 1000
        if stopped or now_ms - before_ms > _GAP_MS:
            self._hot_since_ms = None
        if view.unix_s is not None and not self._dated:
            self._dated = True
            if self.held_s is not None:
                self.age_s = max(self.age_s, view.unix_s - self.held_s)
        self.overdue = view.settings["hygiene"] and self.age_s > view.settings["hygiene_every_s"]

    def review(self, view: View) -> None:
        config, settings, now_ms = self._config, view.settings, view.now_ms
        self.grow_older(view, False)
        short_mk = settings["hygiene_mc"] - min(view.temp_mc, view.upper_mc or view.temp_mc)
        blind = view.reduced and view.upper_mc is not None  # only the upper probe is left
        hold_ms = settings["hygiene_hold_s"] * 1000
        if short_mk > 0 or blind:
            self._hot_since_ms = None
        elif self._hot_since_ms is None:
            self._hot_since_ms = self._lively_ms = now_ms
            self._level_mc = view.temp_mc
        elif abs(view.temp_mc - self._level_mc) > _NOISE_MK:
            self._level_mc, self._lively_ms = view.temp_mc, now_ms + hold_ms + _LIVELY_MS
        hot_ms = -1 if self._hot_since_ms is None else now_ms - self._hot_since_ms
        if hot_ms >= hold_ms and now_ms < self._lively_ms:
            self.age_s, self.held_s, self.overdue = 0, None, False
        if view.unix_s is not None:
            self.held_s = view.unix_s - self.age_s

        # Heat is steered by the lower probe, so it must make up for an upper one that reads low.
        low_mk = view.temp_mc - settings["hygiene_mc"] + short_mk
        self.aim_mc = settings["hygiene_mc"] + _ABOVE_MK + min(low_mk, _APART_MK)
        every_s = settings["hygiene_every_s"]
        left_s = every_s - self.age_s if settings["hygiene"] else every_s
        heat_j = (settings["hygiene_mc"] - config.mains_mc) // 1000 * config.capacity_j_per_k
        heat_s = heat_j // (config.resistance_w or config.boards * config.board_w)
        last_s = min(heat_s + settings["hygiene_hold_s"] + _QUIET_S, every_s // 2)
        unanswered = self.invited and not view.busy  # work has had a review's time to come
        self.invited = left_s < last_s + every_s // 5
        thrifty = unanswered and (short_mk < _NEARLY_MK or view.cheap_s > 0)
        # Computing is left to finish what it has all but done.
        finishing = view.busy > 1 and short_mk < _ABOVE_MK
        self.forced = self.invited and (left_s < last_s or thrifty) and not finishing
