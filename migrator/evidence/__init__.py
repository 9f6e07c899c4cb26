"""Which values the project shows for an expression or an environment variable, in its code and its other files."""
