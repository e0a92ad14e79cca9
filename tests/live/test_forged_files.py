"""A report that only names a file's digest gives nobody that file."""

import asyncio
import hashlib
import json

import httpx

from hypocaust.transport.mqtt import Broker, Link
from tests.support import until
from tests.support.links import eventually
from tests.support.stage import Stage

SECRET = b"another account's\n"
FILE = {"name": "loot", "digest": hashlib.sha256(SECRET).hexdigest(), "size_bytes": len(SECRET)}


def customer(stage, name):
    stage.api.post("/accounts", json={"name": name}).raise_for_status()
    token = stage.api.post(f"/accounts/{name}/tokens", json={}).json()["token"]
    headers = {"Authorization": f"Bearer {token}"}
    return stage.enter_context(httpx.Client(base_url=f"{stage.serve.url}/v1", headers=headers))


async def test_neither_a_board_nor_a_site_gets_a_file_by_naming_it(tmp_path):
    with Stage(tmp_path) as stage:
        agent = stage.heater()
        alice, mallory = customer(stage, "alice"), customer(stage, "mallory")
        alice.put(f"/blobs/{FILE['digest']}", content=SECRET).raise_for_status()
        honest = {"command": ["cp", "loot", "results/"], "inputs": [FILE]}
        assert stage.ended(alice.post("/jobs", json=honest).json()["id"]) == "completed"
        job = mallory.post("/jobs", json={"command": ["sleep", "600"]}).json()["id"]
        until(lambda: mallory.get(f"/jobs/{job}").json()["running"], "the job to run")
        agent.kill()  # from here on the test speaks for the board

        link = Link(Broker.parse(stage.broker.url), "forger")
        linked = asyncio.create_task(link.run())
        await link.up.wait()

        def say(topic, message):
            link.publish(f"hypocaust/v1/{topic}", json.dumps(message).encode())

        key = {"sha256": hashlib.sha256(b"key").hexdigest()}

        def take():
            say("heater/tank/board/0/key", key)
            url = f"{stage.serve.url}/v1/site/inputs/{FILE['digest']}"
            status = httpx.get(url, auth=("tank.0", "key")).status_code
            return status != 401 and status

        taken = await eventually(take, "the key to be heard")

        def ending(number):
            return {"id": [job, 1, number, False], "outcome": "completed", "files": [FILE]}

        report = {"boot": 2**50, "seq": 1, "ttl_ms": 60_000, "totals": {"meter": 1}}
        say(
            "heater/tank/board/0/report",
            report | {"running": [], "kept": [], "endings": [ending(1)]},
        )
        await eventually(lambda: stage.attempts(job), "the board's report")
        by_board = mallory.get(f"/blobs/{FILE['digest']}").status_code

        report = {"boot": 1, "seq": 1, "epoch": 0, "seen": 0, "slots": [0] * 4, "offers": []}
        say("site/far/report", report | {"endings": [ending(9)]})
        await eventually(lambda: stage.attempts(job)[-1]["number"] == 9, "the site's report")
        by_site = mallory.get(f"/blobs/{FILE['digest']}").status_code
        linked.cancel()
        await asyncio.wait([linked])

        assert (taken, by_board, by_site) == (404, 404, 404)
        assert mallory.get(f"/jobs/{job}").json()["state"] != "completed"
        assert alice.get(f"/blobs/{FILE['digest']}").content == SECRET
