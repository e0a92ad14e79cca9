"""Databases written by earlier releases open, with everything in them, and carry on.

kept/ holds SQL dumps. Add one for each release that changes the schema, and never edit any.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from hypocaust.base.home import Home
from hypocaust.wire.work import AttemptId, Ending
from tests.support.api import Api


def test_the_database_of_the_first_release_opens_and_its_queue_runs_on(home):
    home = Home(home).make()
    with closing(sqlite3.connect(home.database)) as connection:
        connection.executescript((Path(__file__).parent / "kept/0.1.0.sql").read_text())
    with Api(home) as api:
        client = api.client_of("fixture-token")
        states = [(job.id, job.state) for job in client.jobs()]
        assert states == [(4, "waiting"), (3, "running"), (2, "failed"), (1, "completed")]
        results = sorted((r.stdout, r.files[0].name) for r in client.results(1))
        assert results == [("1\n", "sorted.txt"), ("2\n", "sorted.txt")]
        assert api.client.settings("tank")["target_mc"] == 58_000
        assert api.http.get("/v1/accounts/rendering").json()["parent"] == "lab"
        assert [each["heater"] for each in api.http.get("/v1/drains").json()["items"]] == ["tank"]
        day = "2026-12-25"
        bill = api.http.get(f"/v1/statements/bill?first_day={day}&last_day={day}")
        assert "rendering" in bill.raise_for_status().text

        usage = api.http.get("/v1/accounts/rendering/usage").json()
        assert usage["stored_bytes"] >= sum(r.files[0].size_bytes + 2 for r in client.results(1))
        assert (usage["budget_j"], usage["held"]) == (None, "")

        api.site.name = "main"
        api.http.delete("/v1/heaters/tank/drain")
        api.on_loop(api.site.report, Ending(AttemptId(3, 1, 1), "completed"))
        assert (client.wait(4, 60).state, client.job(3).completed) == ("completed", 3)
        assert client.submit(["true"]).id == 5
