import json
import subprocess

import pytest

from tests.support import hypocaust


def test_the_ratio_is_our_speed_over_simgrids():
    if subprocess.run(["sh", "-c", "/usr/bin/python3 -c 'import simgrid'"]).returncode:
        pytest.skip("Debian's python3-simgrid is not installed")
    result = json.loads(hypocaust("bench", "sim", "--rooms", 20, "--days", 0.05, "--json").stdout)
    ours, theirs = result["heater_days_per_cpu_s"], result["simgrid_heater_days_per_cpu_s"]
    assert result["ratio"] == pytest.approx(ours / theirs, rel=0.02)
    assert ours == pytest.approx(1 / result["cpu_s"], rel=0.02)
