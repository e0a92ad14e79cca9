"""The files that set up Grafana and the containers around it."""
