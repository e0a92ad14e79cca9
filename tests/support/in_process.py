"""Commands without the cost of starting Python. Import the fixture to use it."""

import json
import sys

import pytest

from hypocaust import cli


@pytest.fixture
def run(monkeypatch, capsys):
    """A command in this process. Returns its JSON, its output, or the message it failed with."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["hypocaust", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, out + err
        if "--json" in arguments and out:
            return json.loads(out)
        return err if status else out

    return run
