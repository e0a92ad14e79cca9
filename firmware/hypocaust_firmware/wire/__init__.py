"""What a controller says and hears: topics, fields, bounds and settings."""
