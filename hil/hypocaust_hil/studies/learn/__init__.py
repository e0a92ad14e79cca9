"""Tunes the order `mixed` on the first days of a job log, and validates it on the later ones."""
