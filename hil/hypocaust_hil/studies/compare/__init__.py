"""`compare`: variants of a scenario on the same seeds, with confidence intervals."""
