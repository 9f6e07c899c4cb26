"""The project's files: finding, searching and parsing them, its requirements, and the cache."""
