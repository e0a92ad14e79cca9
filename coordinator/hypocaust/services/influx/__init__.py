"""Writing points to InfluxDB."""
