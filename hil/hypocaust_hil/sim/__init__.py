"""The production cores, driven in virtual time."""
