"""What an instance has printed and written outlasts moves, kills and its neighbours."""

import hashlib
import os
import random
import time

import pytest

from tests.support import until
from tests.support.stage import Stage

SEEDS = range(1, 1 + int(os.environ.get("SEEDS", "1")))

# Prints and writes a frame at each step. It knows nothing of where it was cut off.
FRAMES = r"""
trap 'leave=1' TERM
frames=$1; pause=$2; cd $HYPOCAUST_CHECKPOINT; first=$(readlink next || echo 1); cd
frame() { printf '%04d %04d \377\0' $HYPOCAUST_INDEX $1; head -c 8180 /dev/zero; }
for n in $(seq $first $frames); do
    frame $n >results/$n
    cat results/$n
    ln -s $((n + 1)) next; mv -T next $HYPOCAUST_CHECKPOINT/next
    echo $((n + 1)) >$HYPOCAUST_CHECKPOINT/$((n + 1))
    test -z "$leave" || exit 0
    sleep $pause
done
"""


def frames(count, index=1):
    return {b"%d" % n: b"%04d %04d \xff\0" % (index, n) + bytes(8180) for n in range(1, count + 1)}


def render(stage, count, pause_s, **fields):
    command = ["sh", "-c", FRAMES, "sh", str(count), str(pause_s)]
    return stage.submit("", command=command, checkpoint_grace_ms=30_000, **fields)


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as stage:
        yield stage


def outcomes(stage, job, index=1):
    return [attempt["outcome"] for attempt in stage.attempts(job, index)]


def test_results_and_output_follow_a_job_that_is_moved(stage):
    stage.heater("tank")
    job = render(stage, 16, 0.5)
    follower = stage.start_command("logs", "--follow", job, stdout=(stage.folder / "f").open("wb"))
    stage.printed(job, "0001 0002")
    with stage.drained("tank"):
        until(lambda: outcomes(stage, job) == ["killed"], "the move")
        stage.heater("other")
        assert stage.ended(job) == "completed"
    assert stage.fetch(job) == frames(16)
    whole = b"".join(frames(16).values())
    assert stage.run("logs", job) == (whole, b"")
    assert follower.wait(60) == 0 and (stage.folder / "f").read_bytes() == whole


def test_a_power_cut_costs_only_the_work_since_the_last_save(stage):
    agent = stage.heater(disk_mb=64, checkpoint_s=0.2)
    job = stage.submit(
        "cd $HYPOCAUST_CHECKPOINT; test -d empty && exec cat done; echo a day of work;"
        "echo frame >$HYPOCAUST_RESULTS/1; mkdir empty; echo resumed >done; sleep 600",
        checkpoint_grace_ms=1000,
    )
    saved = hashlib.sha256(b"frame\n").hexdigest()
    until(lambda: stage.api.head(f"/blobs/{saved}").is_success, "a save", 30)
    assert stage.ended(stage.submit("true")) == "completed"  # so the rest has been heard too
    for service in agent, stage.serve:
        service.kill()
        service.start()
    stage.serve.ready()
    assert stage.ended(job) == "completed"
    assert stage.run("logs", job)[0] == b"a day of work\nresumed\n"
    assert stage.fetch(job) == {b"1": b"frame\n"}


STEPS = """
n=$(cat $HYPOCAUST_CHECKPOINT/n 2>/dev/null || echo 1)
while test $n -le 5; do
    %s
    case $HYPOCAUST_ATTEMPT:$n in 1:3 | 2:4) echo cut $n >&2; exec sleep 600; esac
    %s
    n=$((n + 1)); echo $n >$HYPOCAUST_CHECKPOINT/n
done
"""


def test_a_job_that_is_cut_off_in_mid_step_prints_nothing_twice_and_loses_nothing(stage):
    scripts = [
        STEPS % ("echo start $n; seq $n 20000", "echo done $n"),
        STEPS % (":", "echo the same"),
    ]
    stage.heater()
    jobs = [stage.submit(each, checkpoint_grace_ms=9000) for each in scripts]
    for cuts in 1, 2:
        for job in jobs:
            stage.printed(job, f"cut {cuts + 2}")
        with stage.drained():
            until(
                lambda cuts=cuts: all(len(outcomes(stage, job)) == cuts for job in jobs), "a move"
            )
    assert [stage.ended(job) for job in jobs] == ["completed"] * 2
    numbers = [b"%d\n" % n for n in range(20_001)]
    steps = (b"start %d\n%sdone %d\n" % (n, b"".join(numbers[n:]), n) for n in range(1, 6))
    assert stage.run("logs", jobs[0]) == (b"".join(steps), b"cut 3\ncut 4\n")
    assert stage.run("logs", jobs[1])[0] == b"the same\n" * 5


def test_a_job_that_has_saved_nothing_starts_clean(stage):
    stage.heater()
    script = "echo once | tee -a results/log; test $HYPOCAUST_ATTEMPT -gt 1 || exec sleep 600"
    stage.printed(job := stage.submit(script, checkpoint_grace_ms=30_000), "once")
    with stage.drained():
        until(lambda: outcomes(stage, job), "the move")
    assert stage.ended(job) == "completed"
    assert (stage.run("logs", job)[0], stage.fetch(job)) == (b"once\n", {b"log": b"once\n"})


def test_logs_shows_what_was_heard_of_an_attempt_that_died_with_its_agent(stage):
    agent = stage.heater()
    job = stage.submit("echo try $HYPOCAUST_ATTEMPT; test $HYPOCAUST_ATTEMPT -gt 1 || sleep 600")
    stage.printed(job, "try 1")
    agent.kill()
    agent.start()
    assert stage.ended(job) == "completed"
    out, err = stage.run("logs", job)
    assert out == b"try 2\n" and b"lost" in err and b"try 1" in err


@pytest.mark.parametrize("blow", ["pre-emption", "SIGTERM", "SIGTERM outlasted", "SIGKILL"])
def test_a_finished_attempt_outlasts_whatever_comes_while_it_uploads(stage, blow):
    link = stage.proxy(stage.serve.port)
    patience_s = 0.2 if blow == "SIGTERM outlasted" else 60
    agent = stage.heater(site=f"http://127.0.0.1:{link.port}", shutdown_s=patience_s)
    link.cut()
    job = stage.submit("echo $HYPOCAUST_ATTEMPT >results/attempt")
    until(lambda: link.refused > 1, "the upload to begin")
    if blow == "pre-emption":
        others = stage.submit("sleep 600"), stage.submit("true", priority=100, array="1-2")
        with stage.drained():
            until(lambda: outcomes(stage, others[0]), "the board to be cleared")
    else:
        agent.process.kill() if blow == "SIGKILL" else agent.process.terminate()
    if blow in ("SIGKILL", "SIGTERM outlasted"):
        agent.process.wait(60)
        agent.start()
    link.mend()
    assert stage.ended(job, 60) == "completed"
    assert stage.fetch(job) == {b"attempt": b"1\n"}


@pytest.mark.parametrize(
    "greed",
    [
        "cat /dev/zero >big; sleep 600",
        "exec 3>big; rm big; cat /dev/zero >&3; sleep 600",
        "cat /dev/zero >big; rm big",
    ],
    ids=["named", "unlinked", "cleared up"],
)
def test_one_job_that_fills_the_disk_spoils_no_other(stage, greed):
    stage.heater(disk_mb=64)
    writer = "echo up; for n in $(seq 30); do seq 2000 >results/$n; sleep 0.1; done; true"
    stage.printed(job := stage.submit(writer), "up")
    greedy = stage.submit(greed)
    assert stage.ended(job) == "completed" and "failed" not in outcomes(stage, job)
    lines = b"".join(b"%d\n" % n for n in range(1, 2001))
    assert stage.fetch(job) == {b"%d" % n: lines for n in range(1, 31)}
    assert [each["charged"] for each in stage.attempts(job)].count(True) == 1
    assert stage.attempts(greedy)[0]["outcome"] == "returned"


def test_an_instance_that_fills_every_disk_fails_in_the_end(stage):
    for heater in "abc":
        stage.heater(heater, disk_mb=64)
    _, err = stage.run("submit", "--wait", "sh", "-c", "cat /dev/zero >big; sleep 600", status=1)
    assert b"it filled a board's disk 3 times" in err


@pytest.mark.parametrize("seed", SEEDS)
def test_known_bytes_come_back_exactly_under_moves_kills_and_full_disks(stage, seed):
    rng, count = random.Random(seed), 24
    agents = {
        "small": stage.heater("small", disk_mb=64, checkpoint_s=0.5),
        "large": stage.heater("large", checkpoint_s=0.5, scratch_mb=100),
    }
    saving = render(stage, count, 0.25, array="1-9%3")
    plain = stage.submit("", command=["sh", "-c", FRAMES, "sh", str(count), "0.1"], array="10-18%1")

    def move(heater):
        with stage.drained(heater):
            time.sleep(1.5)

    def restart(service, how):
        getattr(service.process, how)()
        service.process.wait(60)
        service.start()

    def fill(_):
        greed = "head -c 120M /dev/zero >big; sleep 1"
        job = stage.submit(greed, array="1-4", priority=100)
        until(lambda: any(stage.attempts(job, index) for index in (1, 2, 3, 4)), "a full disk")
        stage.api.post(f"/jobs/{job}/cancel")

    blows = [
        move,
        move,
        fill,
        fill,
        lambda heater: restart(agents[heater], "kill"),
        lambda heater: restart(agents[heater], "kill"),
        lambda heater: restart(agents[heater], "terminate"),
        lambda _: (restart(stage.serve, "kill"), stage.serve.ready()),
    ]
    stage.printed(saving, " 0002 ")
    for blow in rng.sample(blows, len(blows)):
        blow(rng.choice(list(agents)))
        time.sleep(rng.uniform(0, 1))  # where the blows land is the point, not what they wait for

    seen = []
    for job, indices in (saving, range(1, 10)), (plain, range(10, 19)):
        assert stage.ended(job, 400) == "completed"
        files = {
            b"%d/%s" % (i, name): data for i in indices for name, data in frames(count, i).items()
        }
        assert stage.fetch(job) == files
        assert stage.run("logs", job)[0] == b"".join(files.values())
        seen += [outcome for index in indices for outcome in outcomes(stage, job, index)]
    print({outcome: seen.count(outcome) for outcome in set(seen)})
    assert seen.count("killed") + seen.count("lost") >= 4
