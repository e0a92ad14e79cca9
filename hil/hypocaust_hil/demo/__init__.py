"""`hypocaust demo`: the live services and real jobs, heating simulated homes."""
