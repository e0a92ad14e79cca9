"""Dashboards, alert rules and the files that provision them."""
