"""The verdicts of commissioning, on the plant with its wiring done right and wrong."""

import pytest

from hypocaust.install.firmware.commissioning import Commissioning
from hypocaust_hil.rig.bench import Bench, Switched, rom_of, wired
from hypocaust_hil.rig.vessel import Vessel

LOWER, UPPER = rom_of(2), rom_of(1)  # so that the order of the ids is no guide
PROBES = {"main": {"rom": LOWER}, "upper": {"rom": UPPER}}
SWAPPED = {"main": {"rom": UPPER}, "upper": {"rom": LOWER}}


class Site:
    """A heater as it really is, and an installer who opens a tap when told to."""

    def __init__(self, kind="tank", start_c=20, wiring=lambda on: on, link="", **real):
        values = wired(
            {"id": "t", "kind": kind} | ({"probes": PROBES} if kind == "tank" else {}) | real
        )
        self.bench, self.wiring, self.problem = Bench(values), wiring, link
        self.vessel = Vessel(values, self.bench, start_c)
        self.config, self.obliging = {"id": "t", "kind": kind}, True

    def read(self):
        return {
            probe.get("rom", f"ntc-{role}"): self.bench.temperatures_mc[role]
            for role, probe in self.bench.probes.items()
        }

    def pulse(self, on, seconds, stop_at_mc):
        self.bench.switched = Switched(**self.wiring(dict(on)))
        for lasted_s in range(2, seconds + 2, 2):  # noqa: B007
            self.vessel.advance(self.vessel.now_ms + 2000)
            if any(self.read()[name] >= limit for name, limit in stop_at_mc.items()):
                break
        self.bench.switched = Switched(**self.wiring({}))
        return lasted_s * 1000, self.read()

    def link(self, seconds):
        return self.problem

    def say(self, line):
        if line.startswith("Run a hot tap") and self.obliging:
            self.vessel.draw(60, l_per_min=20)

    def commission(self, ask=lambda question: True, rebind=False, **config):
        self.run = Commissioning(self.config | config, self, self.say, ask, rebind)
        self.run.run()
        return " ".join(each.detail for each in self.run.checks if each.result == "fail")


def inverted(*outputs):
    return lambda on: on | {name: not on.get(name) for name in outputs}


def test_a_sound_tank_passes_within_a_quarter_of_an_hour_and_its_probes_are_bound():
    site = Site()
    assert site.commission() == ""
    assert site.run.bound == {"main": LOWER, "upper": UPPER}
    assert site.vessel.now_ms < 15 * 60_000


def test_cold_water_under_the_lower_probe_is_not_taken_for_a_dead_element():
    site = Site(start_c=60)
    site.vessel.draw(25)
    site.vessel.advance(300_000)
    assert site.commission() == ""


def test_a_room_heater_passes_and_its_heat_sink_is_found():
    site = Site("room", probes={"main": {"rom": LOWER}, "sink": {"rom": UPPER}})
    assert site.commission() == ""
    assert site.run.bound == {"main": LOWER, "sink": UPPER}


@pytest.mark.parametrize(
    ("low_mk", "cold", "result"),
    [(5000, True, "pass"), (9000, True, "fail"), (9000, None, "unconfirmed")],
)
def test_a_cold_room_heater_shows_an_air_probe_that_is_in_a_draught(low_mk, cold, result):
    site = Site("room", probes={"main": {"rom": LOWER}, "sink": {"rom": UPPER}})
    read = site.read
    site.read = lambda: read() | {LOWER: read()[LOWER] - low_mk}
    site.commission(ask=lambda question: cold)
    assert [each.result for each in site.run.checks if each.name == "air probe"] == [result]
    assert site.run.safe == (result != "fail")


def test_a_room_heater_that_gives_no_heat_fails():
    site = Site("room", wiring=lambda on: {})
    assert "stayed within 2 K" in site.commission(probes={"sink": {"ntc": 34}})


@pytest.mark.parametrize(
    ("wiring", "verdict"),
    [
        (inverted("resistance"), "the relay is inverted"),
        (inverted("contactor"), "the contactor is inverted"),
        (inverted("resistance", "contactor"), "cut the element's power now"),
        (lambda on: on | {"resistance": True}, "welded"),
        (lambda on: on | {"contactor": True}, "does not cut the element"),
        (lambda on: {"contactor": True, "resistance": True}, "cut the element's power now"),
        (lambda on: {}, "the tank is empty, the element has no power"),
    ],
)
def test_each_miswiring_of_the_element_is_named(wiring, verdict):
    site = Site(wiring=wiring)
    assert verdict in site.commission()
    assert not site.run.safe


def test_a_tank_with_only_a_puddle_in_it_is_caught_within_a_minute():
    site = Site(volume_l=10)
    site.vessel.element_w = 4000
    assert "the tank is empty; fill it" in site.commission()
    assert site.vessel.now_ms <= 60_000


def test_the_element_stays_off_if_the_installer_says_the_tank_is_not_full():
    site = Site()
    assert "not full" in site.commission(ask=lambda question: False)
    assert site.vessel.resistance_j == 0


def test_swapped_probes_fail_unless_they_may_be_bound_again():
    assert "the probes are swapped" in Site().commission(probes=SWAPPED)
    site = Site()
    assert site.commission(probes=SWAPPED, rebind=True) == ""
    assert site.run.bound == {"main": LOWER, "upper": UPPER}


def test_probes_that_read_alike_are_never_bound_by_guesswork():
    site = Site()
    site.obliging = False
    assert "stayed within 2 K" in site.commission()
    assert site.run.bound == {}


def test_a_missing_probe_is_named():
    assert "found " + LOWER in Site(probes={"main": {"rom": LOWER}}).commission()
    assert "--rebind" in Site().commission(probes={"main": {"rom": rom_of(9)}})


def test_a_tank_near_its_trip_is_not_heated():
    site = Site(start_c=78)
    assert "too hot" in site.commission()
    assert site.vessel.resistance_j == 0


def test_a_bad_link_fails_the_sheet_but_leaves_a_heater_that_may_heat():
    site = Site(link="login")
    assert "refused the login" in site.commission(ask=lambda question: None)
    assert site.run.safe
    assert [each.name for each in site.run.checks if each.result == "unconfirmed"] == [
        "board 0",
        "heat-enable line",
    ]
