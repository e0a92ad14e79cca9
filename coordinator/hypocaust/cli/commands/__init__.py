"""One file for each command. It defines `command`, and its docstring is its line in `--help`."""
