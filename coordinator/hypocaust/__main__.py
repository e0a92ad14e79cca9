"""Lets `python -m hypocaust` stand in for the command."""

from hypocaust.cli import main

if __name__ == "__main__":
    main()
