"""Runs that can be repeated and compared: manifests, `rerun` and `compare`."""
