"""Python functions as jobs: what runs on the board, and how values come back as mere data."""
