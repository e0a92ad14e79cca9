"""A fleet's filler that keeps its state: one tree, in a folder that lasts."""

import asyncio

import psutil

from hypocaust.core.agent.events import Fill
from tests.support.agent import alive
from tests.support.links import eventually

COUNTER = "echo start >> starts; trap 'echo saved > saved; exit' TERM; sleep 6001 & wait"


def sleepers():
    found = []
    for process in psutil.Process().children(recursive=True):
        if process.as_dict(["cmdline"], None)["cmdline"] == ["sleep", "6001"]:
            found.append(process)
    return found


def patiently(find):
    try:
        return find()
    except psutil.NoSuchProcess:
        return []


async def test_one_copy_is_paused_not_killed_and_its_folder_outlives_the_agent(
    drive, tmp_path, sandbox
):
    options = {"filler": ("sh", "-c", COUNTER), "filler_lasts": True, "sandbox": sandbox}
    folder = tmp_path / "agent/filler/scratch"
    for starts in (1, 2):
        board = await drive(folder=tmp_path / "agent", **options)
        board.board.fill(Fill(2, 1000, True))
        (child,) = await eventually(lambda: patiently(sleepers), "the filler")
        for fill, status in ((Fill(0, 0, False), "stopped"), (Fill(1, 1000, True), "sleeping")):
            board.board.fill(fill)
            await eventually(lambda c=child, s=status: c.status() == s, f"it to be {status}")
        board.board.fill(Fill(0, 0, False))
        board.task.cancel()
        await asyncio.wait([board.task])
        assert not alive([child]) and (folder / "starts").read_text() == "start\n" * starts
        (folder / "saved").unlink()  # it was let save, though it was paused


async def test_it_ends_when_consent_does(drive):
    board = await drive(filler=("sh", "-c", COUNTER), filler_lasts=True)
    board.board.fill(Fill(1, 1000, True))
    running = await eventually(lambda: patiently(sleepers), "the filler")
    board.board.fill(Fill(1, 30, False))
    await eventually(lambda: not alive(running), "it to end")


async def test_one_that_ends_is_started_again_and_its_last_words_are_logged(drive, caplog):
    script = "test -e tried && exec sleep 6001; touch tried; echo no licence >&2; exit 3"
    board = await drive(filler=("sh", "-c", script), filler_lasts=True)
    board.board.fill(Fill(1, 1000, True))
    await eventually(lambda: patiently(sleepers), "its second start")
    assert "sh ended with status 3 ('no licence'); it is started again in" in caplog.text


async def test_one_that_puts_itself_in_the_background_is_still_one_program(drive):
    board = await drive(
        filler=("sh", "-c", "setsid sleep 6001 &"), filler_lasts=True, sandbox=False
    )
    board.board.fill(Fill(2, 1000, True))
    (daemon,) = await eventually(lambda: patiently(sleepers), "the daemon")
    await eventually(lambda: daemon.parent().name() != "sh", "its parent to leave")
    board.board.fill(Fill(0, 0, False))
    await eventually(lambda: daemon.status() == "stopped", "it to be paused")
