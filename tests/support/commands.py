"""Runs the command line in this process, which is many times quicker than starting it."""

import sys
from types import SimpleNamespace

import pytest

from hypocaust.base.home import Home
from hypocaust.cli import main
from tests.support.api import Api


@pytest.fixture
def run(capfd, monkeypatch):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["hypocaust", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capfd.readouterr()
        assert (exit.value.code or 0) == status, (out, err)
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def api(home):
    with Api(Home(home)) as api:
        yield api
