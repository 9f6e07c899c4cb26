"""Asks the rules, and settles each call so that edits which depend on one another apply together or not at all."""
