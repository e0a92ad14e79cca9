"""Readers for the files that drive a simulation: workloads, draws, weather and prices."""
