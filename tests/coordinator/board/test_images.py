"""A board's own dealings with images: where it cannot overlay, and when it lets one go."""

import gzip
import os

import pytest

from hypocaust.board import images
from hypocaust.board.sandbox import Sandbox
from hypocaust.store.blobs.store import BlobStore
from hypocaust.wire import reasons
from hypocaust.wire.work import File, Image
from tests.support import program
from tests.support.images import busybox, layer
from tests.support.links import eventually


@pytest.fixture
def image(tmp_path):
    """Puts a layer in the first board's cache, and gives the fields of a program that uses it."""

    def make(members, workdir=""):
        program("umoci")
        packed = gzip.compress(layer(busybox() | members), 1)
        digest = BlobStore(tmp_path / "agent0/inputs").add_bytes(packed)
        inputs = (File(Image.name_of(digest), digest, len(packed)),)
        return {"inputs": inputs, "image": Image((digest,), workdir)}

    return make


async def test_without_overlays_an_image_is_read_only(drive, image, monkeypatch):
    monkeypatch.setattr(Sandbox, "can_overlay", lambda *_: False)
    board = await drive()
    script = "pwd; touch here; touch /tmp/a $HYPOCAUST_RESULTS/b"
    end = await board.run(script, **image({"app": None}, "/app"))
    assert (end.stdout, end.exit_status, len(end.files)) == ("/app\n", 0, 1)
    assert "here: Read-only" in end.stderr


async def test_what_a_job_writes_over_its_image_counts_as_scratch(drive, image, tmp_path):
    board = await drive(scratch_mb=1)
    if not Sandbox().can_overlay(tmp_path):
        assert (await board.run("touch /copy", **image({}))).exit_status == 1
        return
    end = await board.run("cat /bin/busybox /bin/busybox >/copy; busybox sleep 600", **image({}))
    assert end.reason.text == "wrote more than 1 MB to disk"
    end = await board.run("true", **image({"zeros": bytes(5 << 20)}))
    assert end.reason.text == "its image unpacks to more than 4 MB"


@pytest.mark.parametrize("workdir", ["/app", "/"])
@pytest.mark.parametrize(
    ("members", "script"),
    [
        ({}, "busybox rm -rf results; busybox mkdir -p results/plots"),
        ({"results/plots": None, "results/old": b"old"}, "grep -q old results/old"),
    ],
    ids=["made again", "the image's own"],
)
async def test_results_come_back_from_an_images_working_folder(
    drive, image, tmp_path, workdir, members, script
):
    members = {f"{workdir}/{name}".lstrip("/"): each for name, each in members.items()}
    script += " && echo a >results/plots/a && echo b >$HYPOCAUST_RESULTS/b"
    end = await (await drive()).run(script, **image({"app": None} | members, workdir))
    if Sandbox().can_overlay(tmp_path):
        assert ([file.name for file in end.files], end.stderr) == (["b", "plots/a"], "")
    else:
        assert end.exit_status


@pytest.mark.parametrize("workdir", ["/app", "/"])
@pytest.mark.parametrize("overlays", [Sandbox.can_overlay, lambda *_: False], ids=["as is", "old"])
async def test_an_input_hides_the_images_file_but_not_its_system(
    drive, image, tmp_path, monkeypatch, workdir, overlays
):
    monkeypatch.setattr(Sandbox, "can_overlay", overlays)
    fields = image({"app/model": b"old", "model": b"old"}, workdir)
    digest = BlobStore(tmp_path / "agent0/inputs").add_bytes(b"new")
    fields["inputs"] += File("model", digest, 3), File("bin/tool", digest, 3)
    assert (await (await drive()).run("cat model", **fields)).stdout == "new"


async def test_images_that_do_not_fit_the_cache_go_oldest_first(drive, image, tmp_path):
    board = await drive(cache_mb=0)
    for mark in "ab":
        assert (await board.run(f"test -e /{mark}", **image({mark: b""}))).exit_status == 0
        await eventually(lambda: not os.listdir(tmp_path / "agent0/inputs/v1"), "its layer to go")
    [kept] = (tmp_path / "agent0/images/ready").iterdir()
    assert (kept / "root/b").exists()
    await eventually(lambda: not os.listdir(tmp_path / "agent0/images/spare"), "its removal")


async def test_a_board_that_cannot_unpack_hands_the_work_back(drive, image, monkeypatch):
    board, fields = await drive(), image({})
    monkeypatch.setattr(images.shutil, "which", lambda _: None)
    end = await board.run("true", **fields)
    assert end.reason.code == reasons.UNSUITABLE.code and "umoci" in end.reason.text
