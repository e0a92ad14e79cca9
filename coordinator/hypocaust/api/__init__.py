"""The HTTP API. app.py puts it together from the files in routes/."""
