"""Built-in orders. A file's name is its --order name, and it defines ORDER."""
