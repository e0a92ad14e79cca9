"""A Linux compute board: the shell of the agent's core, and the processes and files it runs."""
