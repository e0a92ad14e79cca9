"""The site role: which heater and core, the dataset cache and local jobs."""
