"""What operators see: alarms, and points for InfluxDB. docs/guides/monitoring.md lists every name."""
