"""Decides the outcome of every call, such that all edits that depend on one another apply together or not at all."""
