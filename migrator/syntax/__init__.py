"""One file at a time: its text, syntax tree, scopes and guards. Nothing here knows the API or another file."""
