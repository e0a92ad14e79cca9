"""What is simulated: the scenario model, the built-in files, and the readers of input files."""
