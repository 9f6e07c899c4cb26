"""`migrate verify -- COMMAND`: runs a command on both versions of the project."""
