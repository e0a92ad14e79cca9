"""How hot a tank may be made, under every control.

The hotter probe stops the element at the target, wherever in the tank the element is. Boards that
give heat even while idle lose their power at the ceiling.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.loads import CUT
from hypocaust_firmware.wire.fields import NO_CLASS

_OVER_MK = 100
_RESUME_MK = 3000
_HOLD_RESUME_MK = 300  # closer, while a hold or a boost is being made
_OFFSETS_MK = 2000  # two probes in the same water may differ by this
_DRAW_MK = 2000
_RISE_MK = 250
_LEAVE_MK = 300
_CUT_MK = 700
_RETURN_MK = 1000


class Ceiling:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.stopped = False  # the element, by the hotter probe
        self._risen_mc = self._coldest_mc = 0

    def element(self, view: View, insist: bool, high: bool) -> None:
        """Work out whether it is stopped. `insist` says that a hold or a boost is being made,
        and `high` that the element is known to be over the lower probe.
        """
        hottest_mc, coldest_mc = view.temp_mc, view.upper_mc or view.temp_mc
        if hottest_mc < coldest_mc:
            hottest_mc, coldest_mc = coldest_mc, hottest_mc
        limit_mc = view.target_mc + _OVER_MK
        if insist and not high and hottest_mc - coldest_mc <= _OFFSETS_MK + 1000:
            limit_mc += min(_OFFSETS_MK, hottest_mc - coldest_mc)
        if hottest_mc <= limit_mc - (_HOLD_RESUME_MK if insist else _RESUME_MK):
            self.stopped, self._risen_mc = False, 0
        elif coldest_mc < self._coldest_mc - _DRAW_MK and (
            not high or hottest_mc < limit_mc + 1000
        ):
            # There is cold water to heat under a hot top, until the top starts to rise.
            self.stopped, self._risen_mc = False, hottest_mc + _RISE_MK
            self._coldest_mc = coldest_mc
        elif hottest_mc > max(limit_mc, self._risen_mc):
            self.stopped = True
        self._coldest_mc = max(self._coldest_mc, coldest_mc)

    def boards(self, view: View, demand: Demand, roof_mc: int, over: int) -> int:
        """How far over the ceiling the tank is, as Loads counts it, given how far it was."""
        config = self._config
        if not (over or config.idle_w or (view.boards_w and not max(demand.speed_pm))):
            return 0
        over_mk = view.temp_mc - max(view.target_mc, config.ceiling_mc)
        over_mk = max(over_mk, view.upper_for_boards_mc - roof_mc)
        if over_mk >= _CUT_MK:
            over = CUT
        elif over_mk >= _LEAVE_MK and config.idle_w:
            over = max(1, over)
        elif over_mk <= -_RETURN_MK:
            over = 0
        if over:
            demand.pause()
            demand.keeps = NO_CLASS
        return over
