"""Moves Python code from the Chat Completions API to the Responses API."""
