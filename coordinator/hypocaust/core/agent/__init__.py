"""The agent role: runs, slows, pauses and meters attempts on one board."""
