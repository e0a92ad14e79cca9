import json

import pytest

from tests.support import commands

command = commands.run


@pytest.fixture
def run(command):
    """A command in this process. Returns its JSON, its output, or the message it failed with."""

    def run(*arguments, status=0):
        done = command(*arguments, status=status)
        if "--json" in arguments and done.out:
            return json.loads(done.out)
        return done.err if status else done.out

    return run
