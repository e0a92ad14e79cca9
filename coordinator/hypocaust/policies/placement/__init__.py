"""Built-in policies. A file's name is its --policy name, and it defines POLICY."""
