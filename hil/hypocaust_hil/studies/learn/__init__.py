"""Tunes the order `mixed` on the first days of a job log, and judges it on the later ones."""
