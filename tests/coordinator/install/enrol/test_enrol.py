import random
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from hypocaust.base.home import Home
from hypocaust.install.enrol.inventory import read_inventory
from hypocaust.install.firmware import contents
from hypocaust.services import registry
from hypocaust_firmware.wire import installation
from hypocaust_hil.rig.bench import rom_of

SAMPLE = Path(__file__).with_name("heaters.csv")


def snapshot(home):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in home.rglob("*")
        if path.is_file() and path.name != "lock"
    }


def test_a_second_run_changes_nothing_and_every_secret_is_private_and_distinct(run, home):
    printed = run("enrol", SAMPLE)
    before = snapshot(home)
    assert "3 unchanged" in run("enrol", SAMPLE)
    assert snapshot(home) == before
    assert not [path for path in before if path.stat().st_mode & 0o077]

    heaters = registry.read(home).heaters.values()
    secrets = [login.password for each in heaters for login in each.logins]
    secrets += [each.update_key for each in heaters]
    assert len(set(secrets)) == 3 + 6 + 3 + 3
    assert not [secret for secret in secrets if secret in printed + repr(heaters)]
    kit = (home / "provision/kits/lounge/board-1/agent.toml").read_text()
    assert len([secret for secret in secrets if secret in kit]) == 1


def test_a_spreadsheets_own_headings_units_and_marks_are_understood(tmp_path):
    file = tmp_path / "parc.csv"
    file.write_bytes(
        "Rue du Port;;;;;;\r\n\r\n"
        "Name;Type;Chip;Volume (litres);Resistance (kW);Ceiling;Board pins;SSID;Address\r\n"
        "t1;Tank;Pico W;1 500;2,5;149 °F;GP6;Café;3 rue Haute\r\n"
        "t2;tank;;150 L;1800 W;62,5;;Café;\r\n".encode("cp1252")
    )
    first, second = (entry.config for entry in read_inventory(file))
    assert first == {
        "id": "t1",
        "kind": "tank",
        "chip": "pico_w",
        "volume_l": 1500,
        "resistance_w": 2500,
        "ceiling_mc": 65_000,
        "pins": {"boards": [6]},
        "wifi": {"ssid": "Café"},
    }
    assert (second["volume_l"], second["resistance_w"], second["ceiling_mc"]) == (150, 1800, 62_500)


def test_every_bad_row_is_named_and_none_is_enrolled(run, home, tmp_path):
    file = tmp_path / "heaters.csv"
    file.write_text(
        "id,kind,resistance_w,ceiling_c,pin_resistance,probe_main,wifi_ssid,wifi_key\n"
        "good,tank,,,,2801000000000029,,\n"
        "GOOD,tank,,,,,,\n"
        "kilowatts,tank,2,,,,,\n"
        "fahrenheit,tank,,140,,,,\n"
        "flash-pin,tank,,,6,,,\n"
        "shared-pin,tank,,,27,,,\n"
        "same-probe,tank,,,,28-01000000000029,,\n"
        "rounded,tank,,,,,Home,1.23457E+15\n"
        "a/b,tank,,,,,,\n"
        "boiler,boiler,,,,,,\n"
        "pasted,tank,,,,,My\tHome,correct-horse\n"
    )
    lines = run("enrol", file, status=2).splitlines()
    said = {int(line.split("line ")[1].split(":")[0].split(",")[0]): line for line in lines[1:]}
    expected = {
        3: "also that of line 2",
        4: "write 2 kW",
        5: "outside 0 to 75 C",
        6: "pin_resistance must be one of",
        7: "pin_resistance and pin_contactor are both 27",
        8: "also that of line 2",
        9: "format the cell as text",
        10: "id must be",
        11: "tank or room",
        12: "invisible character U+0009",
    }
    assert said.keys() == expected.keys()
    assert all(text in said[line] for line, text in expected.items())
    assert "23457" not in said[9]
    assert registry.read(home).heater_sites() == {}


def test_an_unknown_site_in_the_last_row_keeps_the_first_out_too(run, home, tmp_path):
    file = tmp_path / "heaters.csv"
    file.write_text("id,kind,site\na,tank,\nb,tank,nroth\n")
    assert "line 3: site 'nroth' is not enrolled" in run("enrol", file, status=2)
    assert registry.read(home).heater_sites() == {}


def test_a_misspelt_column_is_not_passed_over(run, tmp_path):
    file = tmp_path / "heaters.csv"
    file.write_text("id,kind,resistence_w\na,tank,3000\n")
    assert "did you mean resistance_w" in run("enrol", file, status=2)


def test_totals_and_remarks_are_passed_over_but_an_unfinished_heater_is_not(run, home, tmp_path):
    file = tmp_path / "heaters.csv"
    top = "address,id,kind,resistance_w\nQuay,,,\n,a,tank,9000\n,Quay Total,,9000\n,b,tank,9000\n"
    for end in (",Total,2 heaters,18000", "All,,,18000\n,Checked on Monday,,"):
        file.write_text(top + end)
        run("enrol", file, "--kind", "tank")
        assert registry.read(home).heater_sites().keys() == {"a", "b"}
    for end in (",c,,", ",total-1,,2000", ",,tank,2000", ",,,2000\n,c,tank,"):
        file.write_text(top + end)
        assert "line 6" in run("enrol", file, status=2)


def test_enrolments_at_the_same_time_lose_nothing(home):
    command = [sys.executable, "-m", "hypocaust", "enrol", "--kind", "tank"]
    processes = [subprocess.Popen([*command, name]) for name in "abc"]
    assert [each.wait() for each in processes] == [0, 0, 0]
    passwords = (home / "provision/mosquitto/passwords").read_text()
    assert registry.read(home).heater_sites().keys() == set("abc")
    assert all(f"heater.{name}:" in passwords for name in "abc")


def test_a_revoked_heater_gains_no_login_by_gaining_a_board(run, home):
    run("enrol", "a", "--kind", "tank")
    run("revoke", "a")
    assert "--renew" in run("enrol", "a", "--set", "boards=2")
    assert ".a" not in (home / "provision/mosquitto/passwords").read_text()


@pytest.mark.parametrize("change", ["kind=room", f"probe_main={rom_of(2)}", "pin_one_wire=none"])
def test_probes_bound_earlier_never_make_a_config_that_cannot_boot(run, home, change):
    on_board = {"main": {"rom": rom_of(1)}, "upper": {"rom": rom_of(2)}}
    run("enrol", "a", "--kind", "tank")
    with registry.editing(home) as fleet:
        fleet.heaters["a"].probes = {"main": rom_of(1), "upper": rom_of(9)}
        fleet.heaters["a"].adopt_probes(on_board)
    assert contents.config_of(fleet, fleet.heaters["a"])["probes"] == on_board
    run("enrol", "a", "--set", change)
    fleet = registry.read(home)
    fleet.heaters["a"].adopt_probes(on_board)
    installation.check(contents.config_of(fleet, fleet.heaters["a"]))


def test_changing_one_thing_keeps_the_rest_and_the_logins(run, home):
    run("enrol", SAMPLE)
    before = registry.read(home).heaters["tank-2"]
    run("enrol", "tank-2", "--set", "volume_l=300", "--set", "ceiling_c=")
    after = registry.read(home).heaters["tank-2"]
    del before.config["ceiling_mc"]
    assert after.config == before.config | {"volume_l": 300}
    assert after.logins == before.logins


def test_flags_fill_only_the_empty_cells(run, home, tmp_path, monkeypatch):
    file = tmp_path / "heaters.csv"
    file.write_text("id,kind,wifi_ssid\na,tank,Own\nb,room,\n")
    monkeypatch.setenv("HYPOCAUST_WIFI_KEY", "from the environment")
    run("enrol", file, "--wifi-ssid", "Common")
    assert [each.config["wifi"] for each in registry.read(home).heaters.values()] == [
        {"ssid": name, "key": "from the environment"} for name in ("Own", "Common")
    ]
    monkeypatch.setenv("HYPOCAUST_WIFI_KEY", "another building's")
    file.write_text("id,kind\na,tank\nb,room\n")
    assert "2 unchanged" in run("enrol", file)
    assert "1 unchanged" in run("enrol", "a")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["enrol", "x"], "kind must be"),
        (["enrol", "x", "--kind", "tank", "--set", "volum=3"], "did you mean volume_l"),
        (["enrol", "x", "--kind", "tank", "--set", "volume_l=40 gal"], "convert it to L"),
        (["enrol", "x", "--kind", "tank", "--set", "volume_l=big"], "not a number"),
        (["enrol", "x", "--kind", "tank", "--control", "nonesuch"], "neither built in"),
        (["enrol", "x", "--kind", "tank", "--control", "gone.py"], "no file"),
        (["enrol", "x", "--kind", "tank", "--control", random.__file__], "rename"),
        (["enrol", "x", "--kind", "tank", "--wifi-ssid", "a\xa0b"], "U+00A0"),
        (["enrol", "x", "--kind", "tank", "--wifi-key", "12345678"], "no wifi_ssid"),
        (["enrol", "x", "--kind", "site"], "--host"),
        (["enrol", "main", "--kind", "tank"], "has that name"),
        (["enrol", "gone.csv"], "gone.csv"),
        (["revoke", "x"], "not an enrolled"),
        (["flash", "x"], "no heater 'x' is enrolled"),
        (["rollout"], "no enrolled heater"),
        (["rollout", "--waves", "0"], "--waves"),
        (["rollout", "--max-failures", "5"], "such as 10%"),
    ],
)
def test_bad_input_is_named(run, arguments, named):
    assert named in run(*arguments, status=2)


def test_a_damaged_registry_is_reported_and_left_alone(run, home):
    run("enrol", SAMPLE)
    file = Home(home).registry_file
    file.write_text(damaged := file.read_text().replace('"format": 1', '"format": 2'))
    assert "later release" in run("enrol", SAMPLE, status=2)
    assert file.read_text() == damaged


def test_each_kit_carries_its_own_line_and_the_figures_that_the_controller_has(run, home):
    cells = ("boards=2", "core_pm=2500", "power_exponent=2", "heat_line=gpio 4 LOW; gpiochip1:3")
    run("enrol", "r", "--kind", "room", *(word for cell in cells for word in ("--set", cell)))
    for board, line in enumerate(("GPIO4 low", "gpiochip1:3")):
        kit = tomllib.loads((home / f"provision/kits/r/board-{board}/agent.toml").read_text())
        shared = {"heat_line": line, "core_pm": 2500, "power_exponent": 2, "sleep_s": 3600}
        assert kit["agent"].items() >= shared.items()
    assert "one for each of 3" in run("enrol", "r", "--set", "boards=3", status=2)
    assert "such as GPIO17" in run("enrol", "r", "--set", "heat_line=17", status=2)


def test_a_thermistor_that_an_esp32_cannot_read_is_refused_with_the_resistor_to_fit(run):
    enrol = ("enrol", "r", "--kind", "room", "--set")
    assert "series resistor of" in run(*enrol, "probe_sink=ntc 34 100000 3950 10000", status=2)
    run(*enrol, "probe_sink=ntc 34 100000 3950 100000")
