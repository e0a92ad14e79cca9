import json
import time

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home
from hypocaust.cli import household, units
from hypocaust.client.remote import stored_settings
from hypocaust.store import queries
from hypocaust.wire.work import Ending
from hypocaust_firmware.wire.settings import defaults
from tests.support import until
from tests.support.api import Api
from tests.support.pulls import pull
from tests.support.records import ask


def test_set_covers_every_setting_in_human_units(api, run):
    api.add_heater("tank", "tank")
    flags = "--target 57,5 --mode Away --away-target 68F --boost 1h --time-zone europe/paris"
    flags += " --cheap-hours 22:00-06:00 --comfort 4 --no-hygiene --hygiene-target 65"
    flags += " --hygiene-hold 10m --hygiene-every 3d --filler --remote-probe --window-detection"
    said = run("set", "tank", *flags.split(), "--schedule", "mon-fri 6:30=60 22:00=55").out
    assert said.startswith("applied\n") and "weekdays 06:30=60 22:00=55" in said
    found = json.loads(run("set", "tank", "--json").out)
    assert [name for name, value in defaults("tank").items() if found[name] == value] == []
    assert (found["target_mc"], found["away_mc"], found["hygiene_hold_s"]) == (57_500, 20_000, 600)
    assert found["time_zone"] == "CET-1CEST,M3.5.0,M10.5.0/3"
    assert found["cheap_hours"] == [[0, 360], [1320, 1440]]
    assert found["boost_until_s"] == pytest.approx(time.time() + 3600, abs=300)


def test_set_answers_refused_or_unreachable(home, run):
    with Api(Home(home)) as api:
        api.add_heater("room")
        assert "must be from 7 C to 28 C" in run("set", "room", "--target", 32, status=2).err
        assert "no heater called rom" in run("set", "rom", "--target", 19, status=2).err
        run("set", "room", "--target", 19)
        until(lambda: getattr(ask(api.store, queries.stored_settings, "room"), "revision", 0), "it")
    assert stored_settings("room")["target_mc"] == 19_000
    with Api(Home(home)) as api:
        said = run("set", "room", "--mode", "off", "--json", status=1)
        assert json.loads(said.out)["outcome"] == "unreachable"
        api.add_heater("spare")
        run("set", "spare", "--like", "room")
        assert api.client.settings("spare")["target_mc"] == 19_000


def test_factory_settings_do_not_replace_the_stored_copy(api):
    def stored(name):
        return ask(api.store, queries.stored_settings, name)

    api.add_heater("room")
    api.client.change_settings("room", {"comfort": 5})
    until(lambda: stored("room") and stored("room").revision, "the copy")
    api.add_heater("room")
    api.add_heater("later")
    until(lambda: stored("later"), "the next copy")
    assert stored("room").settings["comfort"] == 5


@pytest.mark.parametrize(
    ("typed", "rows"),
    [
        (["none"], []),
        (["7:00=20"], [[127, 420, 20_000]]),
        (["Fri - Mon 07:00 20,5"], [[0b1110001, 420, 20_500]]),
        (["weekends 8:00=21C, 23:00=63F"], [[96, 480, 21_000], [96, 1380, 17_200]]),
        (["mon,wed 7:00=20; tuesday 7:00=20"], [[7, 420, 20_000]]),
    ],
)
def test_a_schedule_is_read_as_people_write_it_and_shown_so_that_it_reads_back(typed, rows):
    assert household.schedule(typed) == rows
    [(_, shown)] = household.describe({"schedule": rows}, 0)
    assert household.schedule([shown]) == rows


@pytest.mark.parametrize(
    "typed", ["mon 25:00=20", "t 7:00=20", "mon 7=20", "mon 7:00", "7:00=20; mon 7:00=21"]
)
def test_an_unclear_schedule_is_refused(typed):
    with pytest.raises(BadInput, match="--schedule"):
        household.schedule([typed])


@pytest.mark.parametrize("typed", ["1:30", "1,5h", "-5m", "nan", "1e3", "0", "5x", "400d", ""])
def test_an_unclear_duration_is_refused(typed):
    with pytest.raises(BadInput, match="--flag"):
        units.seconds("--flag", typed)


def test_a_tanks_temperature_says_where_it_was_taken(api, run):
    for name in ("one", "two"):
        api.add_heater(name, "tank")
    api.on_loop(api.heaters.pulled, "home", "two", pull(seq=2, upper_mc=61_200))
    _, one, two = run("heaters").out.splitlines()
    assert "18.5 C bottom" in one and "61.2 C top" in two


def test_a_drain_reaches_the_site_and_can_be_undone(api, run):
    api.add_heater("tank")
    api.hold()
    [id] = api.running(api.client.submit(["true"]).id)
    [drain] = json.loads(run("drain", "tank", "--deadline", "10m", "--json").out)
    assert (drain["site"], drain["running"]) == ("home", 1)
    [told] = api.site.grants[-1].drains
    assert told.heater == "tank" and 500_000 < told.within_ms <= 600_000
    row = run("heaters").out.splitlines()[1]
    assert "drained" in row and "18.5 C" in row
    api.on_loop(api.site.report, Ending(id, "completed"))
    assert json.loads(run("drain", "--site", "home", "--wait", "--json").out)[0]["running"] == 0
    run("drain", "tank", "--undo")
    run("drain", "--site", "home", "--undo")
    assert api.site.grants[-1].drains == [] and run("drain").out == "nothing is drained\n"
    assert "no site called" in run("drain", "--site", "typo", status=2).err
