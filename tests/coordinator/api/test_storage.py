import os
import time

from hypocaust.base.home import Home
from hypocaust.wire.work import Ending
from tests.support import until
from tests.support.api import Api


def test_replaced_checkpoints_go_early_only_where_they_would_not_fit(home):
    def script(attempt):
        if attempt.id.number < 4:
            saved = api.file("state", bytes(attempt.id[:3]) * 100)
            os.utime(api.blobs.path(saved.digest), (time.time() - 1200,) * 2)  # too new to expire
            files.setdefault(attempt.id.job, []).append(saved.digest)
            return Ending(attempt.id, "killed", checkpoint=(saved,))
        return None

    files = {}
    with Api(Home(home), script=script) as api:
        for job, (name, storage_bytes) in enumerate([("roomy", 900), ("tight", 899)], 1):
            api.client_of(api.account(name, storage_bytes=storage_bytes)).submit(["true"])
            until(lambda job=job: len(files.get(job, ())) == 3, "saves")
            api.running(job)
        api.account("another")  # any change to the accounts has them counted again
        until(lambda: files[2][0] not in api.blobs and files[2][1] not in api.blobs, "room")
        assert all(digest in api.blobs for digest in [*files[1], files[2][2]])
        assert api.http.get("/v1/accounts/tight/usage").json()["stored_bytes"] == 300
