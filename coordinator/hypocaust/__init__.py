"""The coordinator, the site and the agent, with their command line and client."""
