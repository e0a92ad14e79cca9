"""What a board runs for an Executor: it makes some calls, and writes down how each went.

It travels in a zip file with cloudpickle, and needs only the standard library. An old Python must
get as far as saying that it is the wrong one, so little is imported before that.
"""

import os
import sys

WRONG_PYTHON = 86
CALLS, ANSWERS = "hypocaust-calls", "answers.json"


def main() -> None:
    wanted, trusted = sys.argv[1], sys.argv[2] == "trusted"
    found = ".".join(map(str, sys.version_info[:2]))
    if found != wanted:
        sys.stderr.write(found)
        sys.exit(WRONG_PYTHON)
    import importlib

    importlib.import_module("calling").answer(
        os.path.join(os.environ["HYPOCAUST_INPUTS"], CALLS),
        os.environ["HYPOCAUST_INDEX"],
        os.path.join(os.environ["HYPOCAUST_RESULTS"], ANSWERS),
        trusted,
    )


if __name__ == "__main__":
    main()
