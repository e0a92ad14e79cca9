"""What `heat` refuses before it starts, and the service that it writes."""

import subprocess

import pytest

from hypocaust.app.configuration import load
from hypocaust.app.heat_options import HeatOptions
from tests.support import program

THERMOMETER = "--thermometer", "mqtt://me:hush@127.0.0.1:1/office"


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        (("--target", "68"), "from 7 C to 28 C; write Fahrenheit as 68F"),
        (("--", "no-such-program", "--help"), "no program 'no-such-program'"),
        (("--", "sleep 5"), "without quotes"),
        (("--built-in-load", "true"), "instead of a program"),
        (("--max-w", "20", "--idle-w", "35"), "no more than the 35 W"),
        (("--secret-file", "/nonexistent"), "cannot be read"),
    ],
)
def test_a_mistake_gets_its_mend_and_no_password(run, words, mend):
    said = run("heat", *THERMOMETER, *words, status=2).err
    assert mend in said and "hush" not in said


def test_a_line_that_is_not_toml_is_shown_without_its_secret(run, tmp_path):
    (config := tmp_path / "heat.toml").write_text("[heat]\nsecret = hush hush\n")
    said = run("heat", "--config", config, status=2).err
    assert "line 2" in said and "hush" not in said


def test_the_unit_holds_no_secret_and_its_options_are_the_commands(run, tmp_path, monkeypatch):
    (folder := tmp_path / "50% of my $files").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HYPOCAUST_HOME", str(folder / "home"))
    words = "sh", "-c", 'echo "$HOME"'
    said = run("heat", *THERMOMETER, "--target", "68F", "--write-unit", "--", *words).out
    unit, config = (
        tmp_path / "config/systemd/user/hypocaust-heat.service",
        folder / "home/heat.toml",
    )
    assert "hush" not in said + unit.read_text() and config.stat().st_mode & 0o077 == 0
    assert '/50%% of my $$files/home/heat.toml"' in unit.read_text()
    options = load(HeatOptions, {}, config)
    assert (options.program, options.program_folder, options.target) == (words, folder, "68F")
    assert options.thermometer.get_secret_value() == THERMOMETER[1]
    verified = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True)
    assert (verified.returncode, verified.stderr) == (0, b"")


def test_a_pc_is_enrolled_with_its_cores_and_is_never_flashed(run):
    assert "`nproc` prints" in run("enrol", "office", "--kind", "pc", status=2).err
    run("enrol", "office", "--kind", "pc", "--set", "cores=8")
    assert "unchanged" in run("enrol", "office", "--set", "cores=8").out
    assert "is a PC, with no firmware" in run("rollout", "office", status=2).err
