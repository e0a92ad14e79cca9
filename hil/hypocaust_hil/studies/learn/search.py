"""An evolution strategy (CMA-ES) over the weights of the order `mixed`."""

from collections.abc import Callable, Sequence

import numpy as np

from hypocaust.base.errors import Failure

Weights = dict[str, float]

_POPULATION = 6
_FIRST_STEP = 0.5
_DIGITS = 5


def search(
    features: Sequence[str], cost: Callable[[Weights], float], evaluations: int, seed: int
) -> Weights:
    """The best weights seen. It tries each feature alone, and starts from the best of them."""
    try:
        from cmaes import CMA
    except ImportError:
        raise Failure("learning needs cmaes; install hypocaust[research]") from None

    seen: list[tuple[float, Weights]] = []

    def evaluate(point: Sequence[float]) -> float:
        total = sum(map(abs, point))
        weights = {f: round(x / total, _DIGITS) for f, x in zip(features, point, strict=True)}
        seen.append((cost(weights), weights))
        return seen[-1][0]

    def best() -> Weights:
        return min(seen, key=lambda each: each[0])[1]

    for feature in features:
        sign = -1.0 if feature in ("wait", "expansion") else 1.0
        evaluate([sign if other == feature else 0.0 for other in features])
    start = np.array(list(best().values()))
    strategy = CMA(start, _FIRST_STEP, seed=seed % 2**32, population_size=_POPULATION)
    while (left := evaluations - len(seen)) > 0:
        points = [strategy.ask() for _ in range(min(left, _POPULATION))]
        costs = [evaluate(point.tolist()) for point in points]
        if len(points) == _POPULATION:
            strategy.tell(list(zip(points, costs, strict=True)))
    return best()
