"""An array's indices as people write them: 1-100:2%8, or 1,5,9-11."""

import re
from collections.abc import Iterable
from itertools import chain, islice
from operator import index as as_index

from hypocaust.wire.indices import Run, runs_of
from hypocaust.wire.work import ARRAY_MAX, RUNS_MAX, Array

ARRAY_MAX_CHARACTERS = 34 * RUNS_MAX
_INDEX_MAX = 2**31 - 1
_RUN = re.compile(r"\s*([0-9]{1,10})(?:-([0-9]{1,10})(?::([0-9]{1,10}))?)?\s*")
_FORM = "write indices and ranges, with :STEP and %AT_ONCE if wanted, such as 1-100:2%8 or 1,5,9-11"


def parse_array(text: str) -> Array:
    listed, capped, most = text.strip().partition("%")
    if capped and not re.fullmatch("[0-9]{1,10}", most):
        raise ValueError(_FORM)
    if capped and not int(most):
        raise ValueError("the number at once must be at least 1")
    cap = min(int(most), ARRAY_MAX) if capped else None
    runs = list(map(_run, listed.split(",")))
    ranges = [range(first, last + 1, step) for first, last, step in runs]
    if (size := sum(map(len, ranges))) > ARRAY_MAX:
        raise ValueError(
            f"{size:,} instances are more than the limit of {ARRAY_MAX:,}; split the job"
        )
    return Array(*runs[0], cap) if len(runs) == 1 else array_of(chain(*ranges), cap)


def array_of(indices: Iterable[int], cap: int | None = None) -> Array:
    """In any order; one that is given twice runs once."""
    given = list(map(as_index, islice(indices, ARRAY_MAX + 1)))
    if not 0 < len(given) <= ARRAY_MAX:
        raise ValueError(f"an array holds 1 to {ARRAY_MAX:,} indices")
    if not 0 <= min(given) <= max(given) <= _INDEX_MAX:
        raise ValueError(f"an index is from 0 to {_INDEX_MAX}")
    if len(runs := runs_of(sorted(set(given)))) > RUNS_MAX:
        raise ValueError(f"the indices make more than {RUNS_MAX:,} ranges; split the job")
    if len(runs) == 1:
        return Array(*runs[0], cap)
    return Array(runs[0][0], runs[-1][1], 1, cap, tuple(runs))


def format_array(array: Array) -> str:
    words = []
    for first, last, step in array.runs or [(array.first, array.last, array.step)]:
        if array.runs and last - first == step > 1:
            words.append(f"{first},{last}")
        else:
            span = f"-{last}" if last > first else ""
            words.append(f"{first}{span}" + (f":{step}" if span and step > 1 else ""))
    return ",".join(words) + (f"%{array.cap}" if array.cap else "")


def _run(text: str) -> Run:
    if not (match := _RUN.fullmatch(text)):
        raise ValueError(_FORM)
    first = int(match[1])
    last, step = int(match[2] or first), int(match[3] or 1)
    if last < first:
        raise ValueError(f"the last index, {last}, is below the first, {first}")
    if not step:
        raise ValueError("the step must be at least 1")
    if max(last, step) > _INDEX_MAX:
        raise ValueError(f"an index may be at most {_INDEX_MAX}")
    return first, last, step
