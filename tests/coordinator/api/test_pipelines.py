"""Results as another job's inputs, and retries: across restarts, accounts and deletions."""

import pytest

from hypocaust.base.home import Home
from hypocaust.client import Refused
from hypocaust.store.blobs import archive
from hypocaust.wire.work import Ending
from tests.support import until
from tests.support.api import Api


def producing(api, name="n"):
    def script(attempt):
        files = (api.file(name, b"%d" % attempt.id.instance),)
        return Ending(attempt.id, "completed", files=files) if attempt.id.job == 1 else None

    api.site.script = script


def inputs_of(api, job):
    [id] = api.running(job)
    return api.site.held[id].program.inputs


def test_a_waiting_stage_outlasts_a_restart_and_so_do_its_inputs(home):
    with Api(Home(home), script=None) as api:
        api.site.cores = 0
        api.on_loop(api.site.report)
        api.client.submit(["first"], array="1-2")
        api.client.submit(["second"], input_from=1)
    with Api(Home(home), script=None) as api:
        endings = [
            Ending(id, "completed", files=(api.file("n", b"%d" % id.instance),))
            for id in api.running(1, 2)
        ]
        api.on_loop(api.site.report, *endings)
        assert [file.name for file in inputs_of(api, 2)] == ["1/n", "2/n"]
    with Api(Home(home), script=None) as api:
        assert len(api.fleet.core.jobs[2].added.spec.program.inputs) == 2


def test_results_too_many_to_list_are_packed_and_outlive_their_job(api):
    producing(api)
    ada = api.client_of(api.account("ada"))
    ada.submit(["first"], array="1-300")
    ada.submit(["second"], input_from=1)
    [packed] = inputs_of(api, 2)
    ada.delete(1)
    members = archive.members(api.blobs.path(packed.digest))
    assert {each.name: content.read() for each, content in members} == {
        f"{index}/n": b"%d" % index for index in range(1, 301)
    }


def test_another_account_can_take_neither_results_nor_a_retry(api):
    api.site.script = lambda attempt: Ending(attempt.id, "failed", exit_status=1)
    api.client.wait(api.client.submit(["mine"]).id)
    ada = api.client_of(api.account("ada"))
    for request in lambda: ada.submit(["theirs"], input_from=1), lambda: ada.retry(1):
        with pytest.raises(Refused, match="no job 1"):
            request()


def test_what_stands_in_a_stages_way_is_named(api, tmp_path):
    producing(api)
    api.client.wait(api.client.submit(["first"]).id)
    (own := tmp_path / "n").write_text("mine")
    clash = api.client.wait(api.client.submit(["second"], input_from=1, inputs=[own]).id)
    assert clash.state == "failed" and "'n' is both a result and an input" in clash.reason
    assert api.client.retry(clash.id).instances == 1

    slow = api.client.submit(["slow"])
    later = api.client.submit(["third"], input_from=1, after=[slow.id])
    with pytest.raises(Refused, match="has not ended"):
        api.client.retry(slow.id)
    with pytest.raises(Refused, match="has yet to take its results"):
        api.client.delete(1)
    api.client.cancel(later.id)
    until(lambda: not api.fleet.core.ungathered, "the retry to fail")
    api.client.delete(1)
    with pytest.raises(Refused, match="expired or were deleted"):
        api.client.submit(["fourth"], input_from=1)
