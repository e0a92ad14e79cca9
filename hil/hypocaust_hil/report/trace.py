"""Series for plotting, in bounded memory: as a run grows longer, its spans grow wider."""

from dataclasses import dataclass

import numpy as np

from hypocaust_hil.plant.linear import Array

# From five minutes on, each divides the next, so that a day's rhythm never beats against a span.
WIDTHS_S = [1, 10, 30, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200]
WIDTHS_S += [86_400 * 2**doubling for doubling in range(10)]


@dataclass
class Span:
    """Means over a stretch of time, and the extremes of temperature within it."""

    from_s: float
    until_s: float
    means: dict[str, Array]
    lowest_c: Array
    highest_c: Array

    def absorb(self, later: "Span") -> None:
        weight = (later.until_s - later.from_s) / (later.until_s - self.from_s)
        self.means = {k: v + (later.means[k] - v) * weight for k, v in self.means.items()}
        self.lowest_c = np.minimum(self.lowest_c, later.lowest_c)
        self.highest_c = np.maximum(self.highest_c, later.highest_c)
        self.until_s = later.until_s


class Trace:
    def __init__(self, most: int) -> None:
        self.spans: list[Span] = []
        self._most = most
        self._widths_s = iter(WIDTHS_S)
        self._width_s = next(self._widths_s)

    def add(self, span: Span) -> None:
        self._append(span)
        while len(self.spans) > self._most:
            self._width_s = next(self._widths_s)
            spans, self.spans = self.spans, []
            for each in spans:
                self._append(each)

    def _append(self, span: Span) -> None:
        if self.spans and self.spans[-1].from_s // self._width_s == span.from_s // self._width_s:
            self.spans[-1].absorb(span)
        else:
            self.spans.append(span)

    def __getitem__(self, name: str) -> Array:
        """A row for each span, and a column for each heater or one for the fleet."""
        if name in ("lowest_c", "highest_c"):
            return np.array([getattr(span, name) for span in self.spans])
        return np.array([span.means[name] for span in self.spans])

    @property
    def edges_s(self) -> Array:
        return np.array([0, *(span.until_s for span in self.spans)], dtype=float)
