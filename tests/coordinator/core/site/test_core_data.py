from dataclasses import replace

import pytest

from hypocaust.core.site import cache
from hypocaust.core.site.events import (
    Drop,
    Fetch,
    Fetched,
    Spoiled,
)
from hypocaust.wire import reasons
from tests.support.cores import SiteRig, attempt, endings, file, of, starts


def test_an_instance_starts_when_its_data_is_there_and_data_is_fetched_once():
    site = SiteRig()
    site.pull(cores=2)
    out = site.grant(attempt(1, inputs=(file("a"),)), attempt(2, inputs=(file("a"),)))
    assert (of(Fetch, out), starts(out)) == ([Fetch(file("a"))], [])
    assert starts(site.handle(Fetched(file("a").digest))) == [("h", 1), ("h", 2)]


def test_the_cache_drops_the_least_recently_used_and_never_what_is_in_use():
    site = SiteRig(cached=[file("a"), file("b"), file("c")], disk_bytes=300)
    site.pull(cores=9)
    site.grant(attempt(1, inputs=(file("a"),)))
    assert of(Drop, site.grant(attempt(2, inputs=(file("d"),)))) == [Drop(file("b").digest)]
    out = site.grant(attempt(3, inputs=(file("e", 150),)))
    assert (of(Drop, out), endings(out)) == ([], [(3, "returned")])


def test_the_cache_keeps_a_bounded_number_of_small_files(monkeypatch):
    monkeypatch.setattr(cache, "FILES_KEPT", 2)
    site = SiteRig(cached=[file("a"), file("b")])
    site.pull()
    assert of(Drop, site.grant(attempt(1, inputs=(file("c"),)))) == [Drop(file("a").digest)]


@pytest.mark.parametrize("gone", [False, True])
def test_only_a_checkpoint_that_is_gone_for_good_is_reported_lost(gone):
    site = SiteRig()
    site.pull()
    site.grant(replace(attempt(1), checkpoint=(file("c"),)))
    site.handle(Fetched(file("c").digest, "two\nlines", gone))
    reason = reasons.CHECKPOINT_LOST.text if gone else "its data could not be fetched: two lines"
    assert [each.reason for each in site.report.endings] == [reason]


def test_the_fleet_hears_not_even_the_digest_of_a_local_jobs_data():
    site = SiteRig(cached=[file("a")])
    site.pull()
    out = site.grant(attempt(7, own=True, inputs=(file("b"),)), own=True)
    assert of(Fetch, out) == [Fetch(file("b"), own=True)]
    assert starts(site.handle(Fetched(file("b").digest))) == [("h", 7)]
    assert of(Fetch, site.handle(Spoiled(file("b").digest)))[0].own
    site.handle(Fetched(file("b").digest))
    assert (site.report.datasets, site.report.moved_bytes) == ([file("a").digest], 0)


def test_a_corrupt_file_in_use_is_fetched_again():
    site = SiteRig(cached=[file("a")])
    site.pull()
    site.grant(attempt(1, inputs=(file("a"),)))
    assert of(Fetch, site.handle(Spoiled(file("a").digest)))[0].file.digest == file("a").digest


@pytest.mark.parametrize(
    ("error", "full"), [("Disque plein", True), ("a namespace is full", False)]
)
def test_a_failed_fetch_hands_the_work_back_and_only_a_full_disk_frees_the_cache(error, full):
    site = SiteRig(cached=[file("b")])
    site.pull()
    site.grant(attempt(1, inputs=(file("a"),)))
    out = site.handle(Fetched(file("a").digest, error, disk_full=full))
    assert (endings(out), of(Drop, out)) == ([(1, "returned")], full * [Drop(file("b").digest)])
