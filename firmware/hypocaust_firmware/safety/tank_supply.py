"""Whether a tank's element gives heat at all, and whether it does outside the cheap hours."""

from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, ProbeWatch
from hypocaust_firmware.safety.tank_debt import REST_MS, TRY_MS, Debt
from hypocaust_firmware.safety.tank_probes import WARM_MC

_K = 1_000_000
_HOT_MC = 50_000  # from here a tank's own thermostat may rightly be open
_OWED_UK = 20 * _K
_DRY_UK_PER_MS = 34  # while its meter reads zero, so ten minutes are enough
_STUCK_MS = 12 * 3_600_000
_ANSWER_MK, _HINT_MK = 500, 250
_BRISK_MK = 3000  # in ten minutes: the water over a probe cannot warm it so fast
_TRUST_MS = 4 * LAG_MS  # too short for the last retry, which is the night's


class Supply:
    def __init__(self) -> None:
        self._owed_uk = self._answer_mk = 0
        self._open = False  # the element gives no heat to water that is hot
        self._due = True

    def review(
        self,
        span_ms: int,
        heat: Physics,
        debt: Debt,
        lower: ProbeWatch,
        upper: ProbeWatch,
        per_k: int,
        mains_mc: int,
        due: bool,
    ) -> bool:
        """Whether heat is missing with no excuse. It is `due` unless the hour is surely dear."""
        lower_mc, driven_uk = lower.trusted_mc or 0, heat.driven_j * _K // per_k
        top_mc = max(lower_mc, upper.trusted_mc or 0)
        lower_mk, upper_mk = max(0, lower.moved_mk), max(0, upper.moved_mk)
        if heat.metered:
            dry_uk = _DRY_UK_PER_MS * span_ms * (driven_uk > 0)
            self._owed_uk = 0 if heat.drawn_j else self._owed_uk + dry_uk
        elif driven_uk or not heat.boards_j:  # the boards' heat must not pass for the element's
            heat_uk = driven_uk + 2 * heat.boards_j * _K // per_k
            # A large draw leaves cold water to heat unseen.
            rise_mk = lower_mk + upper_mk + (upper_mk - upper.moved_mk) // 3
            self._owed_uk = max(0, self._owed_uk + heat_uk - 1500 * rise_mk)
        # Its own thermostat has closed again by now, or the night's supply has come.
        dusk = due > self._due
        if dusk:  # one try now, until the contactor is surely closed
            debt.tried_ms = TRY_MS
        dusk &= heat.off_peak
        if (self._open and top_mc < _HOT_MC) or dusk:
            self._owed_uk = debt.rested_ms = 0
        if dusk:  # so the last try by day was not answered. Once may be a late draw.
            heat.by_day = None if heat.by_day else False
        self._due = due
        if self._owed_uk >= _OWED_UK or (debt.rested_ms >= REST_MS and heat.midday is not None):
            self._owed_uk, heat.no_heat = _OWED_UK // 4, True
            heat.off_peak |= top_mc < _HOT_MC and not due
        elif not self._owed_uk:
            heat.no_heat = False
        self._open = heat.no_heat and top_mc >= _HOT_MC and (due or not heat.off_peak)

        # An answer is a brisk rise that the boards cannot have made. Their heat pools low down.
        lower_mk *= lower.lead_mk > _BRISK_MK and lower_mc > mains_mc
        answer_mk = self._answer_mk + lower_mk // 4 + upper_mk
        answer_mk -= 2000 * heat.most_j // per_k + answer_mk * span_ms // (3 * LAG_MS)
        self._answer_mk = _heed(answer_mk, heat, debt, top_mc > mains_mc and heat.midday)
        stuck = debt.paused_ms >= (_STUCK_MS if top_mc >= WARM_MC else REST_MS)  # the boards
        return stuck or (heat.no_heat and due and not self._open)


def _heed(answer_mk: int, heat: Physics, debt: Debt, sure: bool | None) -> int:
    """Act on an answer, and return what is kept of it.

    Unless it is `sure`, it may be warm mains, or a contactor whose clock is out. It may also be a
    first filling, so it is believed for a while, if nothing has yet spoken against a supply.
    """
    if heat.undriven_ms <= 2 * LAG_MS:
        if sure:
            if answer_mk > _ANSWER_MK:
                heat.by_day, heat.off_peak = True, False
            return answer_mk
        if heat.by_day is None and not heat.off_peak:
            if answer_mk > _HINT_MK:
                debt.tried_ms = min(debt.tried_ms, -_TRUST_MS)
            return min(_HINT_MK, answer_mk)
    return min(0, answer_mk)
