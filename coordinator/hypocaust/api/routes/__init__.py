"""One file for each group of routes, found by name.

A file's `router` is served under /v1 and always needs a token. Its `open_router`, if it has one,
is served at the root and checks for itself.
"""
