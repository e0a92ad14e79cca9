"""`learn`, from a log to a file that --order takes."""

import json
import tomllib
from random import Random

import pytest

from hypocaust.policies import load_order
from hypocaust_hil.studies.learn import lesson
from hypocaust_hil.studies.learn.search import search
from hypocaust_hil.studies.learn.trial import Result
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


def test_it_tunes_on_the_first_days_alone_and_writes_an_order(tmp_path, run):
    lessons, out = [], tmp_path / "order.toml"
    flags = "--days", 1 / 24, "--load", 1.5, "--evaluations", 9, "--out", out, "--json"
    for later_s in (300, 700):
        log = write_log(tmp_path / "log.swf", later_s)
        lessons.append(json.loads(run("learn", log, *flags).out))
    (training, later), other = lessons[0]["periods"], lessons[1]["periods"]
    assert lessons[0]["tuned"] == lessons[1]["tuned"]
    assert training["orders"]["tuned mix"] == other[0]["orders"]["tuned mix"]
    assert later["orders"] != other[1]["orders"]
    slowdown = {name: each["mean_bounded_slowdown"] for name, each in training["orders"].items()}
    assert slowdown["tuned mix"] <= slowdown["estimate alone"] < slowdown["fcfs"]
    assert tomllib.loads(out.read_text())["options"] == lessons[1]["options"]
    assert load_order(str(out)).name == lessons[1]["order"]


@pytest.mark.parametrize(
    ("mix", "spf", "written"),
    [
        ((5, 80), (12, 54), "spf"),
        ((5, 50), (12, 54), "tuned mix"),
        ((5, 54), (12, 54), "tuned mix"),
    ],
)
def test_a_mix_is_written_only_if_no_pure_order_beats_it_on_later_days(
    tmp_path, monkeypatch, run, mix, spf, written
):
    weights = {"estimate": 0.4, "wait": 0.6}

    class Scripted:
        def __init__(self, fleet, jobs, estimates, file):
            self.instances, self.later = len(jobs), jobs[0].submit_s > 0

        def run(self, order, options):
            tuned = weights.items() <= options.items()
            return Result((mix if tuned else spf if order == "spf" else (90, 90))[self.later], 0, 0)

    monkeypatch.setattr(lesson, "Trial", Scripted)
    monkeypatch.setattr(lesson, "search", lambda *given: weights)
    out = tmp_path / "order.toml"
    said = run("learn", write_log(tmp_path / "log.swf"), "--days", 1 / 24, "--out", out).out
    assert load_order(str(out)).name == ("spf" if written == "spf" else "mixed")
    assert tomllib.loads(out.read_text())["learned"]["chosen"] == written
    assert ("The tuned mix was not kept" in said) == (written == "spf")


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
