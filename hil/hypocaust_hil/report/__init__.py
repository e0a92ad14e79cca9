"""What `--out` writes: CSV files, streamed during a run, and a page of plots."""
