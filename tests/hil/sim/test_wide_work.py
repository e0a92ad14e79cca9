"""Wide and large jobs under the real controllers."""

import pytest

from tests.support.sim import simulate

LOADS = {
    "one core": ("cores = 1, core_w = 350", "", ""),
    "a GPU": ("cores = 16, core_w = 8, gpu_w = 350", "gpus = 1", "gpus = 1"),
    "an hour long": ("cores = 16, core_w = 22", "", "cores = [16]\nrun_s = 3600"),
}


@pytest.mark.parametrize("load", LOADS)
def test_one_large_load_is_slowed_and_not_killed(tmp_path, load):
    config, tank, work = LOADS[load]
    (file := tmp_path / "large.toml").write_text(
        f"days = 1.5\n[[tanks]]\n{tank}\nconfig = {{ {config}, idle_w = 60 }}\n"
        f'[[work]]\nkind = "ample"\n{work}\n'
    )
    summary = simulate(str(file))
    energy = summary["energy_kwh"]
    assert not summary["violations"] and energy["jobs"] > 2
    assert energy["wasted"] < 0.02 * energy["total"]


def test_a_whole_board_job_starts_in_a_tank_that_narrow_jobs_keep_full(tmp_path):
    (file := tmp_path / "away.toml").write_text(
        'days = 0.75\n[[tanks]]\ndemand = "none"\nstart_c = 59\n[[work]]\nkind = "ample"\n'
        '[[work]]\nkind = "batch"\naccount = "wide"\nfrom_h = 6\ncores = [10]\n'
    )
    assert simulate(str(file))["ledger"]["accounts_kwh"]["wide"] == pytest.approx(1 / 3, rel=0.02)


def test_a_wide_job_of_hours_has_such_a_tank_left_to_cool(tmp_path):
    (file := tmp_path / "away.toml").write_text(
        'days = 1\n[[tanks]]\ndemand = "none"\nstart_c = 59\n'
        '[[work]]\nkind = "batch"\ninstances = 5000\nrun_s = 600\n'
        '[[work]]\nkind = "batch"\naccount = "wide"\nfrom_h = 6\ncores = [4]\nrun_s = 3600\n'
    )
    assert simulate(str(file))["ledger"]["accounts_kwh"]["wide"] == pytest.approx(0.4, rel=0.02)
