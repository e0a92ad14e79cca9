"""Short and long jobs mixed on one real board: each is billed its own share of what was drawn.

Every job records its own CPU time as it goes, and its share is worked out from that alone.
`python -m tests.live.test_metering` runs a longer mix, with jobs of up to a minute, and prints it.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from tests.support import PATH, program, until
from tests.support.services import Services

CORE_W, STEADY_W = 100, 10
SOURCES = ("model", "hwmon", "rapl")
# Seconds, and the part of them spent computing. The first outlasts all the others together.
MIX = [(9, 0.3), (0.1, 1), (1.5, 1), (0.1, 1), (1.5, 0), (0.3, 1), (0.1, 0), (0.1, 1)]
LONG_MIX = [(60, 0.8), *[(0.1, 1)] * 10, (4, 1), (5, 0), (0.3, 1), (1, 1), (10, 0.5), (2, 1)]
LONG_MIX += [(0.1, 0), (0.5, 1), (15, 1), *[(0.2, 1)] * 5]

# With a counter's name it also plays the chip, which counts CORE_W for each second of its CPU time.
JOB = f"""
import os, sys, time
seconds, duty, counter = float(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]
chip = counter and os.open(counter[0], os.O_WRONLY)
marks, start = [], time.time()
while time.time() < start + seconds:
    step = time.time()
    while time.time() < step + 0.02 * duty: pass
    time.sleep(0.02 * (1 - duty) if duty else min(seconds, 0.5))
    marks.append([round(time.time(), 3), round(time.process_time(), 4)])
    if chip: os.pwrite(chip, b"%015d" % (marks[-1][1] * {CORE_W}e6), 0)
print([[start - marks[0][1], 0], *marks[::-1][::1 + len(marks) // 1500][::-1]], flush=True)
os._exit(0)
"""


def lay(folder, **files):
    folder.mkdir(parents=True)
    for name, value in files.items():
        (folder / name).write_text(str(value))
    return folder


def run_mix(folder, source, mix):
    """Returns each job's bill and own share in joules, and the least and most that was drawn."""
    program("bwrap")
    sysfs, python = lay(folder / "sys"), os.path.realpath(sys.executable)
    options = {"sysfs": str(sysfs), "expose": [sys.base_prefix], "sandbox": source != "rapl"}
    counters = [[] for _ in mix]
    if source == "hwmon":
        lay(sysfs / "class/hwmon/hwmon0", name="ina226", power1_input=STEADY_W * 10**6)
        options["hwmon"] = "ina226"
    for k in range(len(mix)) if source == "rapl" else ():
        files = {"name": f"package-{k}", "energy_uj": "0" * 15, "max_energy_range_uj": 10**15}
        counters[k] = [str(lay(sysfs / f"class/powercap/intel-rapl:{k}", **files) / "energy_uj")]
    (folder / "agent.toml").write_text(tomli_w.dumps({"agent": options}))
    with Services(folder) as services:
        serve = services.serve()
        services.tanks("t1")
        # Under a meter the model is wrong on purpose. The make-believe chip rests at 0 W.
        core_w = 0 if source == "rapl" else CORE_W
        services.agent("t1", config=folder / "agent.toml", hardware=True, core_w=core_w)
        client, api = services.enter_context(serve.client()), services.enter_context(serve.api())
        client.wait(client.submit(["true"]).id)

        def submit(k):
            return client.submit([python, "-ISc", JOB, *map(str, mix[k]), *counters[k]]).id

        began_s, ids = time.time(), [submit(0)]
        until(lambda: client.job(ids[0]).running, "the long job")
        ids += map(submit, range(1, len(mix)))
        ended_s = max(client.wait(id).ended_ms for id in ids) / 1000
        results = [next(client.results(id)) for id in ids]
        bill = api.get("/statements/bill?account=operator&first_day=2020-01-01").json()
    billed = [sum(x["jobs_j"] for x in bill["lines"] if x["item"] == str(id)) for id in ids]
    curves = [np.array(json.loads(result.stdout)) for result in results]
    if source != "hwmon":
        own = [CORE_W * curve[-1, 1] for curve in curves]
        # The model's integral also has the CPU time of each job's sandbox, as the kernel counts it.
        model_j = CORE_W * sum(result.cpu_ms for result in results) / 1000
        return billed, own, *[model_j if source == "model" else sum(own)] * 2
    times = np.arange(min(c[0, 0] for c in curves), max(c[-1, 0] for c in curves), 0.1)
    cpu = np.array([np.diff(np.interp(times, *curve.T)) for curve in curves])
    own = list(STEADY_W * 0.1 * (cpu / np.maximum(cpu.sum(axis=0), 1e-9)).sum(axis=1))
    return billed, own, sum(own), STEADY_W * (ended_s - began_s)


@pytest.mark.parametrize("source", SOURCES)
def test_bills_add_up_and_each_is_its_own_share(tmp_path, source):
    billed, own, least_j, most_j = run_mix(tmp_path, source, MIX)
    assert 0.98 * least_j <= sum(billed) <= 1.02 * most_j
    unseen_j = most_j - least_j  # drawn while a job was being started, before it could look
    assert billed == [pytest.approx(each, rel=0.1, abs=5 + unseen_j) for each in own]


if __name__ == "__main__":
    os.environ["PATH"] = PATH
    for source in sys.argv[1:] or SOURCES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HYPOCAUST_HOME"] = f"{folder}/home"
            billed, own, least_j, most_j = run_mix(Path(folder), source, LONG_MIX)
        print(f"{source}: billed {sum(billed)} J, of {least_j:.0f} to {most_j:.0f} J drawn")
        for (seconds, duty), billed_j, own_j in zip(LONG_MIX, billed, own, strict=True):
            print(f"{source}: {seconds:4} s at {duty:4.0%}: billed {billed_j} J, own {own_j:.1f} J")
