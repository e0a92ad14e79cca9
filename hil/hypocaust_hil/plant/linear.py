"""Many small linear systems, dx/dt = A x, each advanced exactly by one matrix product.

An input that is constant over a step is a state whose rate is zero, and a running total is a
state whose rate is the flux to be summed. Tanks and rooms are both written that way.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_TAYLOR_TERMS = 14
_CACHED_STEPS = 64


def exponential(matrices: Array) -> Array:
    """The exponential of each matrix of a stack, by scaling and squaring."""
    norm = float(np.abs(matrices).sum(axis=-1).max(initial=0))
    halvings = int(2 * norm).bit_length()
    scaled = matrices / 2.0**halvings
    # Carry exp(A) - I, so that slow rates are not rounded away next to the diagonal's 1.
    term = excess = scaled
    for order in range(2, _TAYLOR_TERMS):
        term = term @ scaled / order
        excess = excess + term
    for _ in range(halvings):
        excess = 2 * excess + excess @ excess
    return excess + np.eye(matrices.shape[-1])


def conduct(rates: Array, node: int, other: int, w_per_k: float, j_per_k: float) -> None:
    """Let `node`, of the given heat capacity, follow `other` through a conductance."""
    rates[node, other] += w_per_k / j_per_k
    rates[node, node] -= w_per_k / j_per_k


class LinearSystems:
    """Column k of the state follows the rate matrix `rates[kinds[k]]`."""

    def __init__(self, rates: Sequence[Array], kinds: Sequence[int]) -> None:
        self._rates = np.array(rates)
        self._kinds = list(kinds)
        self._steps: dict[float, Array] = {}

    def set_kind(self, column: int, kind: int) -> None:
        if self._kinds[column] != kind:
            self._kinds[column] = kind
            self._steps.clear()

    def advance(self, state: Array, dt_s: float) -> Array:
        step = self._steps.get(dt_s)
        if step is None:
            if len(self._steps) >= _CACHED_STEPS:
                self._steps.clear()
            step = self._steps[dt_s] = self._step_for(dt_s)
        after: Array = step.dot(state) if step.ndim == 2 else np.einsum("ijk,jk->ik", step, state)
        return after

    def _step_for(self, dt_s: float) -> Array:
        used, position = np.unique(self._kinds, return_inverse=True)
        steps = exponential(self._rates[used] * dt_s)
        if len(used) == 1:
            return np.ascontiguousarray(steps[0])
        return np.ascontiguousarray(steps[position].transpose(1, 2, 0))
