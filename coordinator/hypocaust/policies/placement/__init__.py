"""Built-in policies. Each file defines POLICY, but for the helpers, whose names start with "_".

A file's name, with hyphens for underscores, is its --policy name.
"""
