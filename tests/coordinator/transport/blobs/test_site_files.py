"""A site's file service, between a fleet's store and its agents."""

import asyncio
import os

import httpx
import psutil
import pytest

from hypocaust.core.site.events import Drop, Fetch, Fetched, Spoiled, Upload, Uploaded
from hypocaust.store.blobs.errors import DiskFull
from hypocaust.store.blobs.store import BlobStore, measure
from hypocaust.transport.blobs import INPUTS_PATH, RESULTS_PATH, keys
from hypocaust.transport.blobs.client import BlobClient
from hypocaust.transport.blobs.keys import BoardKey
from hypocaust.transport.blobs.site import SiteFiles
from hypocaust.wire.work import File
from tests.support.agent import bench_in
from tests.support.files import file_of, serving, store_app
from tests.support.links import eventually

DATASET_MB = int(os.environ.get("DATASET_MB", "128"))
WATER = file_of(b"water")


async def answer(files, told, instruction):
    told.clear()
    files.carry_out(instruction)
    return (await eventually(lambda: told, f"an answer to {instruction}", 600))[0]


async def test_the_built_in_site_copies_nothing_and_deletes_nothing_of_the_fleets(tmp_path):
    own, told = BlobStore(tmp_path / "own"), []
    files = SiteFiles(tmp_path / "site", told.append, own=own)
    assert "upload it again" in (await answer(files, told, Fetch(WATER))).error
    own.add_bytes(b"water")
    assert await answer(files, told, Fetch(WATER)) == Fetched(WATER.digest)
    assert files.cache.path(WATER.digest).samefile(own.path(WATER.digest))
    assert SiteFiles(tmp_path / "site", told.append).cached() == {WATER.digest: 5}
    files.carry_out(Drop(WATER.digest))
    assert files.cached() == {} and WATER.digest in own

    steam = file_of(b"steam")
    assert "no longer has" in (await answer(files, told, Upload(steam))).error
    inode = files.brought.path(files.brought.add_bytes(b"steam")).stat().st_ino
    assert await answer(files, told, Upload(steam)) == Uploaded(steam.digest)
    assert own.path(steam.digest).stat().st_ino == inode


async def test_local_files_never_reach_the_fleet(tmp_path):
    app, own, told = store_app(BlobStore(tmp_path / "fleet")), BlobStore(tmp_path / "own"), []
    async with serving(app) as url:
        files = SiteFiles(tmp_path / "site", told.append, own=own, fleet=BlobClient(url + "/blobs"))
        assert (await answer(files, told, Fetch(WATER, own=True))).gone
        own.add_bytes(b"water")
        assert await answer(files, told, Fetch(WATER, own=True)) == Fetched(WATER.digest)
        digest = files.brought.add_bytes(b"steam")
        files.keep_own([file_of(b"steam")])
    assert digest in own and app.state.requests == []
    assert SiteFiles(tmp_path / "site", told.append).cached() == {} and WATER.digest in own


async def test_what_agents_bring_is_bounded_until_it_is_passed_on(tmp_path):
    told = []
    files = SiteFiles(tmp_path, told.append, own=BlobStore(tmp_path / "own"), brought_bytes=8)
    with files.room_for(5):
        files.brought.add_bytes(b"water")
    with pytest.raises(DiskFull, match="no room"), files.room_for(5):
        pass
    await answer(files, told, Upload(WATER))
    with files.room_for(5), pytest.raises(DiskFull), files.room_for(5):
        pass


async def test_only_a_board_that_has_spoken_on_the_broker_is_served(
    tmp_path, mosquitto, monkeypatch
):
    async with (
        bench_in(tmp_path, mosquitto.url) as bench,
        httpx.AsyncClient(trust_env=False) as web,
    ):
        take = f"{bench.url}{INPUTS_PATH}/{bench.cache(b'water', 'water').digest}"
        bring = f"{bench.url}{RESULTS_PATH}/{WATER.digest}"
        key = BoardKey(bench.link, "tank", 0)

        async def becomes(status):
            key.announce()
            async with asyncio.timeout(60):
                while (await web.get(take, auth=key.login)).status_code != status:
                    await asyncio.sleep(0.01)

        assert (await web.get(take, auth=key.login)).status_code == 401
        await becomes(200)
        for login in None, ("tank.0", "guess"), ("tank.1", key.login[1]):
            assert (await web.get(take, auth=login)).status_code == 401
            assert (await web.put(bring, content=b"water", auth=login)).status_code == 401
        monkeypatch.setattr(keys, "KEY_LIFE_S", 0)
        await becomes(401)


async def test_a_dataset_passes_through_with_flat_memory_and_survives_damage(tmp_path, mosquitto):
    with (original := tmp_path / "dataset").open("wb") as file:
        for _ in range(DATASET_MB):
            file.write(os.urandom(1 << 20))
    dataset = File("dataset", *measure(original))
    fleet, peak = BlobStore(tmp_path / "fleet"), {}

    async def watch():
        while True:
            for process in peak:
                peak[process] = max(peak[process], process.memory_info().rss)
            await asyncio.sleep(0.01)

    async with serving(store_app(fleet)) as url:
        client = BlobClient(url + "/blobs")
        async with bench_in(tmp_path, mosquitto.url, client) as bench:
            await bench.start_agent()
            await bench.run("cp water results/", inputs=(bench.cache(b"water", "water"),))
            both = psutil.Process(), psutil.Process(bench.process.pid)
            before = {process: process.memory_info().rss for process in both}
            peak.update(before)
            watching = asyncio.create_task(watch())

            await asyncio.to_thread(client.upload, dataset.digest, original)
            original.unlink()
            assert await answer(bench.files, bench.told, Fetch(dataset)) == Fetched(dataset.digest)
            with bench.files.cache.path(dataset.digest).open("r+b") as file:
                file.write(b"a bad sector")
            job = "(cat dataset; echo) >results/longer"
            end = await bench.ending(bench.start(job, inputs=(dataset,)), 600)
            assert end.outcome in ("killed", "returned")
            assert bench.told[1:] == [Spoiled(dataset.digest)]

            assert await answer(bench.files, bench.told, Fetch(dataset)) == Fetched(dataset.digest)
            [result] = (await bench.ending(bench.start(job, inputs=(dataset,)), 600)).files
            assert await answer(bench.files, bench.told, Upload(result)) == Uploaded(result.digest)
            watching.cancel()
    assert fleet.size(result.digest) == dataset.size_bytes + 1
    growth_mb = [(peak[process] - before[process]) >> 20 for process in both]
    print(f"{DATASET_MB} MB: fleet and site grew by {growth_mb[0]} MB, the agent by {growth_mb[1]}")
    assert max(growth_mb) < 64
