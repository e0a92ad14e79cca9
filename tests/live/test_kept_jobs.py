"""Output, results and a spool that the first release stored open whole, and their work goes on.

The archive holds a home (schema 0002) and an agent's spool (version 1). Job 1 had ended. Then the
broker was cut off, job 3 finished, and the agent was stopped, which made job 2 save a checkpoint:
those two endings are only in the spool, and their files only at the site.
"""

import subprocess
from pathlib import Path

from tests.support.stage import Stage


def test_the_first_releases_output_results_and_spool_open_whole(tmp_path):
    kept = Path(__file__).with_name("kept") / "0.1.0-jobs.tar.xz"
    subprocess.run(["tar", "-xmf", kept, "-C", tmp_path], check=True)
    # With long periods, the site does not give the attempts up before their agent has started.
    with Stage(tmp_path, report_s=60, keep_logs_days=36_500, keep_results_days=36_500) as stage:
        out, err = stage.run("logs", 1)
        assert out.startswith(b"1\n2\n") and out.endswith(b"\n100000\n") and err == b"warm\n"
        assert b"[523,459 characters left out]" in out
        assert stage.fetch(1) == {b"d/a": b"1\n"}

        stage.heater("tank")
        assert (stage.ended(2), stage.ended(3)) == ("completed", "completed")
        assert stage.run("logs", 2)[0] == b"7\n"
        assert (stage.run("logs", 3)[0], stage.fetch(3)) == (b"attempt 1\n", {b"b": b"1\n"})
