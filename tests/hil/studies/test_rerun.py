"""A manifest repeats its run, wherever it is, and says what is no longer as it was."""

import json
import shutil
from importlib.metadata import version

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.report.manifest import differences, read_manifest
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.studies.rerun import Rerun
from hypocaust_hil.studies.run import run_scenario
from tests.support import hypocaust, program
from tests.support.experiments import KEPT, street


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    changes = {"order_options": {"wait": -0.5}}
    run_scenario(load_scenario(street(folder / "street"), changes), folder / "out")
    return folder


@pytest.fixture
def out(recorded, tmp_path):
    """The folder, and the originals beside it, somewhere else."""
    return shutil.copytree(recorded, tmp_path / "moved") / "out"


def edit(out, change):
    manifest = json.loads((out / "manifest.json").read_text())
    change(manifest)
    (out / "manifest.json").write_text(json.dumps(manifest))


def test_another_process_repeats_a_moved_run_without_its_originals(out):
    shutil.rmtree(out.parent / "street")
    done = hypocaust("rerun", "manifest.json", "--json", cwd=out)
    assert done.returncode == 0, done.stderr
    verdict = json.loads(done.stdout)["rerun"]
    assert verdict["same"] and verdict["inputs"] == verdict["differences"] == []
    assert "Running the Python code in" in done.stderr


def test_a_manifest_names_every_input_and_package_but_no_place(recorded):
    text = (recorded / "out/manifest.json").read_text()
    names = {name.split("/")[-1] for name in json.loads(text)["inputs"]}
    assert names == {"draws.csv", "weather.csv", "prices.csv", "eager.py", "shortest.toml"}
    pins = (recorded / "out/requirements.txt").read_text()
    assert f"pydantic-core=={version('pydantic-core')}\n" in pins and "pytest" not in pins
    assert str(recorded) not in text and "://" not in text + pins


def test_a_change_is_made_named_and_recorded_in_turn(run, out, tmp_path):
    settings = ("--set", "tanks.0.count=3", "--set", "weather=", "--set", "name=2024")
    done = run("rerun", out, *settings, "--out", tmp_path / "again")
    assert "tanks.0.count = 3" in done.out and "differs from the recorded one" in done.out
    scenario = read_manifest(tmp_path / "again/manifest.json").scenario
    assert (scenario.tanks[0].count, scenario.weather, scenario.name) == (3, None, "2024")
    assert scenario.order_options == {"wait": -0.5}
    shutil.rmtree(out.parent)
    assert "the same as recorded" in run("rerun", tmp_path / "again").out


@pytest.mark.parametrize(
    ("key", "name"), [("draws", "draws.csv"), ("control", "eager.py"), ("order", "shortest.toml")]
)
def test_a_changed_input_is_named_and_never_used_unasked(run, out, key, name):
    [copy], original = out.glob(f"inputs/*/{name}"), out.parent / "street" / name
    sound = copy.read_text()
    original.write_text(sound + "\n")
    assert f"{name} has changed since; used the copy" in run("rerun", out).out
    copy.write_text(sound + "\n")
    assert f"--set {key}=FILE" in run("rerun", out, status=2).err
    assert f"{key} = {original}" in run("rerun", out, "--set", f"{key}={original}").out
    original.write_text(sound)
    assert "has changed; used the original" in run("rerun", out).out


def test_another_environment_is_described_and_another_result_fails(run, out):
    def age(manifest):
        manifest["environment"]["packages"] |= {"numpy": "1.0", "gone": "2"}
        manifest["environment"]["code_sha256"] = "0" * 64
        manifest["result"]["jobs"]["completed"] = 9999

    edit(out, age)
    said = run("rerun", out, status=1).out
    assert f"numpy was 1.0, is now {version('numpy')}" in said
    assert "gone was 2, is now absent" in said and "code was 000000000000" in said
    assert "in 1 figure\n  jobs.completed was 9999" in said


def test_a_new_violation_is_a_difference_and_a_new_key_is_not():
    assert differences({"a": 1}, {"a": 1, "b": 2}) == []
    assert differences({"violations": []}, {"violations": [{"check": "energy"}]})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda m: m.update(format=2), "newer release"),
        (lambda m: m.pop("environment"), "is not a manifest"),
        (lambda m: m["scenario"].update(days=-1), "scenario.days"),
        (lambda m: m["scenario"].update(control="other.py"), "no hash of its control"),
        (lambda m: m["inputs"].update({"../x": m["inputs"].popitem()[1]}), "inputs.../x"),
    ],
)
def test_a_spoilt_manifest_is_refused(run, out, change, said):
    edit(out, change)
    assert said in run("rerun", out, status=2).err


@pytest.mark.parametrize(
    ("setting", "said"),
    [("days", "key=value"), ("dayz=2", "dayz"), ("tanks.5.count=1", "tanks.5"), ("days=x", "days")],
)
def test_a_wrong_setting_is_refused(run, out, setting, said):
    assert said in run("rerun", out, "--set", setting, status=2).err


def test_a_hil_run_is_repeated_on_micropython(run, tmp_path):
    program("micropython")
    (tmp_path / "one.toml").write_text("days = 0.002\n[[tanks]]\nstart_c = 30")
    run("hil", tmp_path / "one.toml", "--out", tmp_path / "out")
    again = json.loads(run("rerun", tmp_path / "out", "--json").out)
    assert again["interpreter"]["mode"] == "lockstep" and again["rerun"]["same"]


def test_the_first_releases_scenario_and_manifest_still_run(run):
    """Later code may give other figures, but only with a word on the environment."""
    again = json.loads(run("rerun", KEPT / "run", "--json", "--set", "seed=7").out)
    assert again["rerun"]["inputs"] == [] and again["jobs"]["completed"] > 0
    assert again["rerun"]["same"] or again["rerun"]["environment"]
    assert not [each for each in again["rerun"]["differences"] if each["key"] == "simulated_s"]
    assert json.loads(run("sim", KEPT / "street/street.toml", "--json").out)["seed"] == 7


def test_a_manifest_from_when_the_unit_of_prices_was_guessed_keeps_the_guess(tmp_path):
    scenario = street(tmp_path / "street")
    scenario.with_name("prices.csv").write_text("time,price\n2024-03-04 00:00,0.3\n")
    with pytest.raises(BadInput, match="prices' unit"):
        run_scenario(load_scenario(scenario))
    run_scenario(load_scenario(scenario, {"price_unit": "per kWh"}), out := tmp_path / "out")
    edit(out, lambda manifest: manifest["scenario"].pop("price_unit"))
    again = Rerun(out, [])
    again.judge(run_scenario(again.scenario))
    assert again.verdict.same and again.manifest.result["cost"] > 0
