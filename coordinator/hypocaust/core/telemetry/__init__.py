"""What operators see: alarms, and points for InfluxDB, as in docs/guides/monitoring.md."""
