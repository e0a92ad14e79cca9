"""Brief instances of one job take turns in a sandbox, and each finds it as if it were new."""

import itertools
import os
import platform
import signal

import psutil
import pytest

from hypocaust.board import berths
from hypocaust.core.agent.events import Halt, Pace
from hypocaust.store.blobs.store import BlobStore
from hypocaust.wire.work import AttemptId, File
from tests.support.agent import alive, named
from tests.support.links import eventually

# An instance tells its sandbox by when that sandbox's init began, and does what its index picks.
SCRIPT = """
readlink /proc/1/ns/mnt; cut -d' ' -f22 /proc/1/stat; echo "$HYPOCAUST_INDEX.$HYPOCAUST_ATTEMPT"
case $HYPOCAUST_INDEX in 5?) eval "$ODD" ;; *) eval "$USUAL" ;; esac
"""


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """On a loaded machine nothing is brief."""
    monkeypatch.setattr(berths, "_BRIEF_S", 600)
    monkeypatch.setattr(berths, "_LIFE_S", 600)
    monkeypatch.setattr(berths, "_IDLE_S", 600)


class Job:
    def __init__(self, board, usual="", odd="", number=1, **fields):
        self._board, self._number, self._attempts = board, number, itertools.count(1)
        self._fields = fields | {"env": (("ODD", odd), ("USUAL", usual))}

    def start(self, index, **options):
        id = AttemptId(self._number, index, next(self._attempts))
        return self._board.start(SCRIPT, id=id, **self._fields | options)

    async def run(self, index):
        """Its sandbox, the rest of what it printed, and how it ended."""
        end = await self._board.exited(id := self.start(index))
        namespace, born, told, rest = end.stdout.split("\n", 3)
        assert told == f"{index}.{id.number}"
        return (namespace, born), rest, end

    async def standing(self):
        await self.run(1)
        return (await self.run(2))[0]


async def test_only_instances_of_one_job_share_a_sandbox(drive):
    board = await drive()
    ours, theirs = Job(board, "ls /proc/self/fd; cat; echo e >&2"), Job(board, number=2)
    sandbox = await ours.standing()
    assert await theirs.standing() != sandbox
    again, rest, end = await ours.run(3)
    assert (again, rest, end.stderr, end.exit_status) == (sandbox, "0\n1\n2\n3\n", "e\n", 0)


async def test_a_turn_finds_nothing_of_the_last(drive, tmp_path):
    data = File("data", BlobStore(tmp_path / "agent0/inputs").add_bytes(b"d\n"), 2)
    look = "cat data; find . /tmp /dev/shm $HYPOCAUST_CHECKPOINT -printf '%p %m\\n' | sort"
    litter = (
        "rm data; mkdir -p a/b results/c; echo r >results/c/r; head -c 70000 /dev/zero;"
        "touch /tmp/t /dev/shm/s $HYPOCAUST_CHECKPOINT/c; ln -s /tmp link; chmod 0 a/b a /tmp"
    )
    job = Job(await drive(), look, litter, inputs=(data,))
    _, new, _ = await job.run(1)
    sandbox, _, end = await job.run(50)
    assert [file.name for file in end.files + end.output] == ["c/r", "stdout"]
    again, seen, end = await job.run(2)
    assert (again, seen, end.files, end.output) == (sandbox, new, (), ())


async def test_a_turn_that_leaves_a_process_ends_the_sandbox(drive):
    job = Job(await drive(), odd="(setsid sleep 600 &)")
    sandbox = await job.standing()
    assert (await job.run(50))[2].exit_status == 0
    assert not named("sleep")
    assert (await job.run(3))[0] != sandbox


SERVE_ONCE = """perl -MIO::Socket::INET -e '
$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 1) or die $!;
$client = IO::Socket::INET->new("127.0.0.1:8000"); close $server->accept; print "served"'"""
MQ_OPEN = {"x86_64": 240}.get(platform.machine(), 180)
NEW_QUEUE = f"""perl -MFcntl -e '
syscall({MQ_OPEN}, $name = ".queue", O_CREAT | O_EXCL | O_RDWR, 0600, 0) >= 0 or die $!'"""


@pytest.mark.parametrize(
    "script",
    [
        *(f"ipcs; ipcmk {what} >/dev/null" for what in ("-M 1000", "-S 1", "-Q")),
        "perl -MFcntl -e 'print 0 + fcntl STDOUT, F_GETFL, 0; fcntl STDOUT, F_SETFL, O_NONBLOCK'",
        NEW_QUEUE,
        SERVE_ONCE,  # in the sandbox's own network
        'ls /tmp; was=$(stat -c %y /tmp); sleep 0.02; touch /tmp/x; touch -d "$was" /tmp',
    ],
    ids=["segment", "semaphore", "queue", "non-blocking", "posix-queue", "port", "backdated"],
)
async def test_what_a_turn_leaves_in_the_kernel_does_not_reach_the_next(drive, script):
    job = Job(await drive(), script)
    (_, alone, first), _, (_, later, last) = [await job.run(index) for index in (1, 2, 3)]
    assert (later, last.stderr, last.exit_status) == (alone, "", 0) and not first.stderr


@pytest.mark.parametrize(
    ("odd", "status", "words"),
    [
        ("exit 3", 3, ""),
        ("kill -SEGV $$", 128 + signal.SIGSEGV, ""),
        ("trap '' TERM USR1; kill 0; kill -USR1 0", 0, ""),
        ("kill -9 $PPID; sleep 600", 137, ""),
        ("dd if=/dev/zero bs=90M count=1 | sleep 600", 137, "memory limit"),
    ],
)
async def test_a_turn_ends_as_any_attempt_would(drive, odd, status, words):
    job = Job(await drive(), odd=odd, memory_mb=50)
    sandbox = await job.standing()
    again, _, end = await job.run(50)
    assert (again, end.exit_status) == (sandbox, status)
    assert words in end.stderr and bool(words) == bool(end.stderr)
    assert (await job.run(3))[2].exit_status == 0


async def test_each_turn_is_counted_alone(drive):
    job = Job(await drive(), odd="sh -c 'ulimit -t 1; while :; do :; done' || :")
    sandbox = await job.standing()
    busy, light = await job.run(50), await job.run(3)
    assert busy[0] == light[0] == sandbox and light[2].cpu_ms < 300 < busy[2].cpu_ms


async def test_a_turn_waits_for_heat_and_can_be_paused_and_stopped(drive):
    board = await drive()
    job, other = Job(board, odd="exec sleep 600"), Job(board, number=2)
    await job.standing()
    id = job.start(50, speed_pm=0)
    await other.standing()
    assert not [chunk for chunk in board.chunks if chunk.id == id]
    board.board.pace(Pace(id, 1000))
    await board.printed(id)
    [process] = await eventually(lambda: named("sleep"), "the turn")
    board.board.pace(Pace(id, 0))
    await eventually(lambda: process.status() == psutil.STATUS_STOPPED, "the pause")
    board.board.halt(Halt(id, 0))
    assert (await board.exited(id)).exit_status is None and not alive([process])


async def test_an_idle_sandbox_is_taken_down(drive, tmp_path, monkeypatch):
    await Job(await drive()).standing()
    walls = named("bwrap")
    assert walls
    monkeypatch.setattr(berths, "_IDLE_S", 0)
    await eventually(lambda: not os.listdir(tmp_path / "agent0/running-attempts"), "tidying")
    assert not alive(walls)
