"""The `hypocaust agent` process, over Mosquitto and HTTP."""

import signal
from dataclasses import replace

import psutil

from hypocaust_firmware.wire.topics import board_topic, heater_topic
from tests.support.agent import HEATER, alive
from tests.support.files import file_of
from tests.support.links import eventually

COUNTER = """
count=$(cat $HYPOCAUST_CHECKPOINT/count 2>/dev/null || echo 0)
trap 'echo $((count + 1)) >$HYPOCAUST_CHECKPOINT/count; exit' TERM
echo count $count
sleep 600 & wait
"""


def carried(count, stdout):
    return file_of(count, "count"), replace(file_of(stdout, "stdout"), part="output")


async def sleeper(bench):
    def found():
        try:
            return [each for each in bench.descendants() if each.name() == "sleep"]
        except psutil.NoSuchProcess:
            return None

    return (await eventually(found, "the job to start"))[0]


async def test_files_go_in_and_results_come_out(bench, tmp_path):
    await bench.start_agent()
    (tmp_path / "secret").write_text("swordfish")
    script = f"""#!/bin/sh
        mkdir results/deep; tr a-z A-Z <set/words >results/deep/loud; : >results/empty
        ln -s {tmp_path}/secret results/link; ln -s {tmp_path} results/folder; mkfifo results/pipe
        chmod 0 results/deep/loud results/deep
        echo vandal >set/words || echo read-only
    """
    inputs = bench.cache(b"warm", "set/words"), bench.cache(script.encode(), "go", True)
    end = await bench.run(["./go"], inputs=inputs)
    assert (end.outcome, end.stdout) == ("completed", "read-only\n")
    assert end.files == (file_of(b"WARM", "deep/loud"), file_of(b"", "empty"))
    assert bench.files.brought.path(end.files[0].digest).read_bytes() == b"WARM"
    assert "'folder', 'link', 'pipe'" in end.stderr

    # The board's copy is used again, and replaced once it is damaged.
    words = inputs[0]
    bench.files.cache.delete(words.digest)
    assert (await bench.run("cat set/words", inputs=(words,))).stdout == "warm"
    bench.cache(b"warm", "again")
    cached = tmp_path / "agent/inputs/v1" / words.digest
    cached.chmod(0o644)
    cached.write_bytes(b"cold")
    assert (await bench.run("cat set/words", inputs=(words,))).stdout == "warm"

    clash = await bench.run("true", inputs=(words, bench.cache(b"", "set")))
    assert clash.outcome == "failed" and "two inputs" in clash.reason


async def test_work_is_handed_back_when_its_input_cannot_be_had(bench):
    await bench.start_agent()
    absent = file_of(b"never uploaded")
    huge = type(absent)("huge", "0" * 64, 1 << 50)
    first, second = bench.start("true", inputs=(absent,)), bench.start("true", 1, inputs=(huge,))
    for id, why in (first, "there is no file"), (second, "the disk is full"):
        end = await bench.ending(id)
        assert end.outcome in ("killed", "returned") and why in end.reason


async def test_a_checkpoint_follows_its_job_through_a_stop_and_a_shutdown(bench):
    await bench.start_agent()
    id = bench.start(COUNTER, checkpoint_grace_ms=30_000)
    await bench.printed(id, "count 0")
    bench.stop(id)
    end = await bench.ending(id)
    assert (end.outcome, end.checkpoint) == ("killed", carried(b"1\n", b"count 0\n"))

    for file in end.checkpoint:
        bench.files.cache.link(file.digest, bench.files.brought)
    id = bench.start(COUNTER, checkpoint=end.checkpoint, checkpoint_grace_ms=30_000)
    await bench.printed(id, "count 1")
    everyone = bench.descendants()
    bench.process.terminate()
    end = await bench.ending(id)
    assert (end.outcome, end.checkpoint) == ("killed", carried(b"2\n", b"count 0\ncount 1\n"))
    await eventually(lambda: bench.process.poll() is not None, "the agent to exit")
    assert bench.process.returncode == 0 and not alive(everyone)


async def test_sigkill_leaves_no_process_and_loses_no_result(bench, sandbox):
    await bench.start_agent(sandbox=sandbox, core_w=1000)
    kept = await bench.run("echo precious")
    bench.start("(setsid sleep 600 &); exec tail -f /dev/null")
    daemon = await sleeper(bench)
    bench.throttle = bench.throttle | {"speed_pm": [0]}
    await eventually(lambda: daemon.status() == psutil.STATUS_STOPPED, "the pause")
    everyone, before = bench.descendants(), bench.reports[-1]
    bench.process.kill()
    bench.process.wait()
    await eventually(lambda: not alive(everyone), "every process to die")

    await bench.start_agent(sandbox=sandbox)
    bench.assign(resend=[kept.id])
    assert await bench.ending(kept.id) == kept
    after = bench.reports[-1]
    assert after.boot > before.boot and after.totals.meter == before.totals.meter
    assert after.totals.work_j >= before.totals.work_j > 0


async def test_heat_ends_with_the_lease_and_with_a_frozen_agent(bench, tmp_path):
    line = tmp_path / "gpio-value"
    line.write_text("0\n")
    await bench.start_agent(heat_line=str(line), cores=1)
    for topic in heater_topic(HEATER, "throttle"), board_topic(HEATER, 0, "assign"):
        bench.link.publish(topic, b'{"starts": 1, "speed_pm": "\xff')
    bench.start("sleep 600")
    job = await sleeper(bench)

    bench.process.send_signal(signal.SIGSTOP)
    await eventually(lambda: job.status() == psutil.STATUS_STOPPED, "the warden to pause it")
    bench.process.send_signal(signal.SIGCONT)
    await eventually(lambda: job.status() != psutil.STATUS_STOPPED, "it to go on")

    bench.throttle["lease_ms"] = 300
    bench.renew()
    bench.throttle = None
    await eventually(lambda: job.status() == psutil.STATUS_STOPPED, "the lease to lapse")

    before = set(bench.descendants())
    line.write_text("1\n")
    await eventually(lambda: bench.loads[-1].filling == 1, "the line to be obeyed")
    load = await eventually(lambda: set(bench.descendants()) - before, "the built-in load")
    line.write_text("0\n")
    await eventually(lambda: not alive(load), "the load to end")
