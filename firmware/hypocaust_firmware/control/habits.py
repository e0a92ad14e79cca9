"""When a household draws its hot water, and the reserve that this calls for.

The reserve covers either a usual day with the coming hours' draws, or the household's own largest
run of draws, whichever is more. Amounts are litres at 40 C.
"""

from array import array

_UNFORESEEN = 0.56  # of the tank's volume
_OF_DAY = 0.92
_OF_COMING = 0.3
_OF_LARGEST, _OVER_LARGEST = 1.2, 0.37  # the second is of the volume: a draw dilutes what it leaves
_LARGEST_KEPT = 0.9992  # from one hour to the next, so that it halves in five weeks
_COMING_QUARTERS = 24  # each counts for less than the one before
_MEMORY_DAYS = 10


class Habits:
    def __init__(self, volume_l: int) -> None:
        self._volume_l = volume_l
        self._hourly_l = array("f", [volume_l / 24] * 24)  # at first, a tankful a day
        self._hours = 0  # that it has seen
        self._run_l = self.largest_l = 0.0

    def draw(self, beyond_l: float) -> None:
        """Take the litres just drawn, less those that backup heat could have made meanwhile."""
        self._run_l = min(2 * self._volume_l, max(0, self._run_l + beyond_l))
        self.largest_l = max(self.largest_l, self._run_l)

    def learn(self, hour: int, litres: float) -> None:
        weight = 1 / min(_MEMORY_DAYS, self._hours // 24 + 2)
        self._hourly_l[hour] += weight * (min(litres, 4 * self._volume_l) - self._hourly_l[hour])
        self._hours += 1
        self.largest_l *= _LARGEST_KEPT

    def expected_l(self, hour: int, hours: int = 1) -> float:
        litres = 0.0
        for ahead in range(hours):
            litres += self._hourly_l[(hour + ahead) % 24]
        return litres

    def for_largest_l(self) -> float:
        return _OF_LARGEST * self.largest_l + _OVER_LARGEST * self._volume_l

    def reserve_l(self, quarter: int | None) -> float:
        """For this quarter of an hour of the day or, with no clock, for the busiest."""
        if quarter is None:
            return max(map(self.reserve_l, range(0, 96, 4)))
        hourly_l, coming_l = self._hourly_l, 0.0
        for ahead in range(_COMING_QUARTERS):
            coming_l += hourly_l[(quarter + ahead) // 4 % 24] * (_COMING_QUARTERS - ahead)
        usual_l = _OF_DAY * sum(hourly_l) + _OF_COMING * coming_l / (4 * _COMING_QUARTERS)
        return usual_l + _UNFORESEEN * self._volume_l

    def remember(self) -> list[int]:
        return [round(10 * litres) for litres in self._hourly_l] + [self._hours]

    def recall(self, kept: list[int]) -> None:
        if len(kept) == 25 and min(kept) >= 0:
            self._hours = int(kept[24])
            for hour in range(24):
                self._hourly_l[hour] = kept[hour] / 10
