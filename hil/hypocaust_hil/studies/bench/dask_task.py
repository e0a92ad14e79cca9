"""Dask's no-op. It stands alone so that Dask's workers need import nothing else of ours."""

import time


def no_op(index: int) -> int:
    return time.time_ns()
