"""Long polls for a job's results, which outlast a restart of the coordinator."""

import time
from collections.abc import Iterator
from typing import Any

from hypocaust.client.models import Result, Results
from hypocaust.client.transport import Transport

LINGER_S = 15
_LINGER_POLL_S = 0.1
POLL_MS = 20_000
PATIENCE_S = 60 + POLL_MS / 1000  # a wait outlasts a coordinator that is away for a minute


def result_pages(
    api: Transport, id: int, index: int | None, wait: bool, live: bool, linger_s: float
) -> Iterator[Results]:
    params: dict[str, Any] = {"index": index, "live": live, "limit": 1000}
    params["wait_ms"], patience_s = POLL_MS * wait, PATIENCE_S * wait
    give_up_s = None
    while True:
        page = api.call(
            "GET", f"/v1/jobs/{id:d}/results", Results, params=params, patience_s=patience_s
        )
        for place, result in enumerate(page.items):
            if result.output_due:
                give_up_s = give_up_s or time.monotonic() + linger_s
                page.items[place] = _with_output(api, id, result, give_up_s)
        yield page
        if page.ended or not (wait or page.more):
            return
        params["cursor"], patience_s = page.next, PATIENCE_S
        params["wait_ms"] = POLL_MS * (wait and not page.more)


def _with_output(api: Transport, id: int, result: Result, give_up_s: float) -> Result:
    path, params = f"/v1/jobs/{id:d}/results", {"index": result.index}
    while result.output_due and time.monotonic() < give_up_s:
        [result] = api.call("GET", path, Results, params=params).items
        time.sleep(_LINGER_POLL_S * result.output_due)
    return result
