"""Forecasts of each site's PV output, and how they reach the coordinator."""
