"""One file at a time: its syntax tree, scopes and names. Nothing here knows the API or another file."""
