"""What operators see: alarms, and points for InfluxDB. docs/monitoring.md lists every name."""
