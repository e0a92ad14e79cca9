"""The planner's outlook travels from `serve` to tanks, at its own site and at another."""

import contextlib
import sqlite3

from hypocaust.base.home import Home
from tests.support import until
from tests.support.services import Services


def test_tanks_hear_of_waiting_work_though_all_that_was_learned_is_damaged(tmp_path, home):
    with Services(tmp_path) as services:
        main, north = (services.mosquitto(name).url for name in ("main", "north"))
        serve = services.serve(broker=main)
        serve.client().submit(["true"])  # it has no board to run on
        token = serve.site_token("north")
        serve.stop()
        file = Home(home).database_url.removeprefix("sqlite:///")
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            database.execute("replace into order_states values ('(planner)', '{\"memo')")
            database.execute("replace into order_states values ('priority', x'00ff')")
        serve.start()
        fleet = {"fleet_broker": main, "fleet_url": serve.ready().url, "fleet_token": token}
        services.site("north", broker=north, **fleet)
        near, far = services.tanks("near", broker=main), services.tanks("far", broker=north)
        views = [homes.heaters[0].controller.view for homes in (near, far)]
        until(lambda: all(view.work_pm for view in views), "their outlook", 120)
        assert "the planner cannot be read" in serve.log and "`priority` cannot be" in serve.log
