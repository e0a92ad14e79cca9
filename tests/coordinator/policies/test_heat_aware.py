from hypocaust_firmware.wire.fields import FORECAST_HOURS
from tests.support.cores import FleetRig, SiteRig, attempt, file, offer, spec, starts

HOUR_MS = 3_600_000
DATA = file("a")


def placed(job, **sites):
    """Each site is its one offer's fields, and the datasets that it holds."""
    fleet = FleetRig("heat-aware")
    for name, (fields, held) in sites.items():
        digests = [each.digest for each in held]
        fleet.report(offer(**{"room_ms": HOUR_MS} | fields), site=name, datasets=digests)
    return [site for site, _ in fleet.submit(job)]


def test_scarce_work_goes_where_most_backup_heat_is_at_stake():
    much, little = {"backup_ms": 9 * HOUR_MS}, {"backup_ms": HOUR_MS, "room_ms": 50 * HOUR_MS}
    assert placed(spec(), a=(little, []), b=(much, []), c=({}, [])) == ["b"]


def test_data_decides_between_sites_that_both_displace_backup_heat():
    job, much = spec(inputs=[DATA]), {"backup_ms": 9 * HOUR_MS}
    assert placed(job, a=(much, []), b=({"backup_ms": HOUR_MS}, [DATA])) == ["b"]
    assert placed(job, a=({}, [DATA]), b=(much, [])) == ["b"]


def test_a_long_job_goes_to_a_site_that_expects_to_take_its_heat():
    brief = {"backup_ms": 2 * HOUR_MS, "forecast_ms": 2 * HOUR_MS}
    sites = {"a": (brief, []), "b": ({"forecast_ms": 20 * HOUR_MS}, [])}
    assert placed(spec(work_ms=6 * HOUR_MS), **sites) == ["b"]
    assert placed(spec(work_ms=60_000), **sites) == ["a"]


def test_a_site_keeps_a_long_job_from_a_room_that_is_about_to_be_set_back():
    for work_ms, heater in ((600_000, "closing"), (5 * HOUR_MS, "steady")):
        site = SiteRig("heat-aware")
        site.pull("closing", backup_j=10**7, forecast_j=(360_000, 360_000, 0, 0, *[360_000] * 8))
        site.pull("steady", backup_j=10**6, forecast_j=(250_000,) * FORECAST_HOURS)
        assert starts(site.grant(attempt(1, work_ms=work_ms))) == [(heater, 1)]
