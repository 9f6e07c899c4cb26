"""Finds a project's root and its files."""
