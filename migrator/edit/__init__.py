"""Edits to source text: their terms, ways to build them, and how they are applied."""
