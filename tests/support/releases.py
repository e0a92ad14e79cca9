"""Other releases of the firmware, made from this one."""

import re
import shutil

from hypocaust.install.sources import INSTALLED


def release(folder, version, added=None):
    """A copy of the sources with another version, and with `added` code at the end of files."""
    shutil.copytree(INSTALLED, folder, ignore=shutil.ignore_patterns("__pycache__"))
    top = folder / "__init__.py"
    top.write_text(re.sub(r'VERSION = ".*"', f'VERSION = "{version}"', top.read_text()))
    for name, code in (added or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        with open(folder / name, "a") as file:
            file.write(f"\n{code}\n")
    return folder
