"""The functions that `fix` copies into a project, and the code that copies them."""
