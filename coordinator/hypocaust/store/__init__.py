"""Everything the coordinator must not forget, in SQLite or PostgreSQL and in files."""
