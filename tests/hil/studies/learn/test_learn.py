"""`learn`, from a log to a file that --order takes."""

import json
import tomllib
from random import Random

import pytest

from hypocaust.policies import load_order
from hypocaust_hil.studies.learn.search import search
from tests.support.commands import run  # noqa: F401

# ruff: noqa: F811


def write_log(path, later_s=300):
    """Two hours of jobs, a few of them long."""
    rng, lines = Random(1), []
    for k in range(60):
        run_s = rng.choice([30, 30, 900] if k < 30 else [30, later_s])
        lines.append(f"{k} {k * 120} -1 {run_s} 1 -1 -1 -1 {run_s} -1 -1 {k % 3}\n")
    path.write_text("".join(lines))
    return path


def test_it_learns_from_the_first_days_alone_and_writes_an_order(tmp_path, run):
    lessons, out = [], tmp_path / "order.toml"
    flags = "--days", 1 / 24, "--load", 1.5, "--evaluations", 9, "--out", out, "--json"
    for later_s in (300, 700):
        log = write_log(tmp_path / "log.swf", later_s)
        lessons.append(json.loads(run("learn", log, *flags).out))
    (training, later), other = lessons[0]["periods"], lessons[1]["periods"]
    assert (lessons[0]["options"], training) == (lessons[1]["options"], other[0])
    assert later["orders"] != other[1]["orders"]
    slowdown = {name: each["mean_bounded_slowdown"] for name, each in training["orders"].items()}
    assert slowdown["learned"] <= slowdown["estimate alone"] < slowdown["fcfs"]
    assert tomllib.loads(out.read_text())["options"] == lessons[0]["options"]
    assert load_order(str(out)).name == "mixed"


def test_the_search_finds_a_mix_that_no_single_feature_gives():
    def cost(weights):
        return abs(weights["estimate"] - 0.3) + abs(weights["wait"] + 0.7)

    best = search(["estimate", "wait"], cost, 60, 1)
    assert best == pytest.approx({"estimate": 0.3, "wait": -0.7}, abs=0.02)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--days", 5), "later to judge by"),
        (("--out", "order.json"), "end the name in .toml"),
        (("--out", "absent/order.toml"), "cannot be written"),
        (("--out", "log.swf/order.toml"), "cannot be written"),
    ],
)
def test_mistakes_are_refused_before_any_simulation(tmp_path, monkeypatch, run, flags, complaint):
    monkeypatch.chdir(tmp_path)
    assert complaint in run("learn", write_log(tmp_path / "log.swf"), *flags, status=2).err
