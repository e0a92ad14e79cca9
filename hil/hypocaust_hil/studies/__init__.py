"""What is done with scenarios: check, run, rerun, compare, learn and bench."""
