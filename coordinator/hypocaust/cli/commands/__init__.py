"""One file per command. Each defines `command` and imports heavy packages inside it."""
