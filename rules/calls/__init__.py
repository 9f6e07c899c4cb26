"""The call itself, and what must be true of its client and its project."""
