"""The pauses between the tries of something that keeps failing."""

import random


class Backoff:
    """Pauses that double, each cut by up to half at random so that peers fall out of step."""

    def __init__(self, first_s: float, longest_s: float) -> None:
        self._first_s, self._longest_s = first_s, longest_s
        self._next_s = first_s

    def next_s(self) -> float:
        pause_s, self._next_s = self._next_s, min(2 * self._next_s, self._longest_s)
        return pause_s * random.uniform(0.5, 1)

    def reset(self) -> None:
        self._next_s = self._first_s
