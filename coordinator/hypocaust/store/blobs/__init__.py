"""Files on disk under the SHA-256 of their content."""
